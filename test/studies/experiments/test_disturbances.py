import math

from sliders import slider_test

from fibril_simulation.studies.experiments.experiment import load_experiment
from fibril_simulation.studies.subject import Overrides

FAULTS = {"kinds": ["Freeze", {"type": "slow", "delay": [0.1, 0.2]}, "jam"], "count": [1, 3], "length": [0.1, 0.3]}


def test_draws_keep_to_their_ranges_and_depend_only_on_the_seed(tmp_path):
    random = {
        "faults": [FAULTS | {"from": 0.2, "to": 0.6}],
        "pushes": {"subjects": "cart", "force": [2, 3]},
        "start": {"joint:x.initial_position": {"min": -0.2, "max": 0.1}},
    }
    test = load_experiment(slider_test(tmp_path, seeds={"range": [1, 200]}, random=random), Overrides())
    counts, pairs, starts = set(), set(), set()
    for row in range(200):
        trial = test.trial(row)
        faults = [each for each in trial.scenario.settings.inputs if each.input.endswith("/fault")]
        (push,) = [each for each in trial.scenario.settings.inputs if each.input == "body:cart/push"]
        assert 1.999 < math.hypot(*push.value["force"]) < 3.001 and push.at < 1
        for each in faults:
            assert 0.2 <= each.at <= 0.6 and 0.0999 < each.until - each.at < 0.3001
            assert 0.1 <= each.value.get("delay", 0.1) <= 0.2
            pairs.add((each.input, each.value["type"]))
        counts.add(len(faults))
        starts.add(trial.parameters.values["joint:x.initial_position"])
    assert counts == {1, 2, 3} and len(starts) > 150 and -0.2 <= min(starts) < -0.19 and 0.09 < max(starts) <= 0.1
    device, actuator = "device:enc/fault", "actuator:m/fault"
    assert pairs == {(device, "freeze"), (device, "slow"), (actuator, "slow"), (actuator, "jam")}

    trial = test.trial(6)
    assert test.plan(trial).scene.data.qpos[0] == trial.parameters.values["joint:x.initial_position"]
    alone = load_experiment(slider_test(tmp_path, seeds=[7], random={"faults": random["faults"]}), Overrides())
    faults = tuple(each for each in trial.scenario.settings.inputs if each.input.endswith("/fault"))
    assert alone.trial(0).scenario.settings.inputs == faults
