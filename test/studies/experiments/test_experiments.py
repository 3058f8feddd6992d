import contextlib
import csv
import math
import os
import shutil
import signal
import subprocess
import sys

import distributed
import pytest
from bench_rig import bench_manifest
from runs import assert_replays, cli, write_manifest
from waiting import until

from fibril_simulation.studies.experiments.experiment import load_experiment
from fibril_simulation.studies.experiments.running import run_row
from fibril_simulation.studies.subject import Overrides
from fibril_simulation.studies.workers import WorkerDiedError, local_workers

SERVO = {"actuators.m.driver": {"type": "servo", "kp": 5, "kd": 0.5}}
METRICS = {
    "final": {"signal": "joint:j.position", "reduce": "last"},
    "noise": {"signal": "device:enc.position[other]", "reduce": "rms"},
    "=held": {"expectation": "@arrives"},
}


def study(folder, **keys):
    bench_manifest(folder, devices={"enc": {"type": "encoder", "noise": {"stddev": 0.1}}})
    expect = [{"name": "@arrives", "at": 1, "signal": "joint:j.position", "near": 1, "tolerance": 0.1}]
    write_manifest(
        folder,
        name="scenario.yaml",
        duration=1,
        parameters=SERVO,
        inputs=[{"input": "m/command", "value": 1}],
        expect=expect,
    )
    keys = {"seeds": [1, 2], "parameters": {"actuators.m.driver.kp": [5, 20, 1e7]}, "metrics": METRICS} | keys
    return write_manifest(
        folder, name="experiment.yaml", **{"manifest": "simulation.yaml", "scenario": "scenario.yaml"} | keys
    )


def rows(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def finished(folder):
    journal = folder / "journal.jsonl"
    return journal.read_text().count("\n") - 1 if journal.exists() else 0


def test_a_grid_gives_a_row_for_each_run_and_a_trace_for_each_failure(tmp_path):
    file, out = study(tmp_path), tmp_path / "out"
    result = cli("experiment", file, "--output", out, "--json")
    assert (
        result.status == 0
        and result.json["statuses"] == {"failed": 2, "passed": 2, "diverged": 2}
        and "6 of 6" in result.err
    )
    table = rows(out)
    assert [(each["actuators.m.driver.kp"], each["seed"], each["'=held"]) for each in table[:4]] == [
        ("5", "1", "0"),
        ("5", "2", "0"),
        ("20", "1", "1"),
        ("20", "2", "1"),
    ]
    # At rest, kp (1 - q) = m g l sin q.
    assert float(table[2]["final"]) == pytest.approx(0.9501, abs=1e-3)
    assert table[2]["noise"] != table[3]["noise"] and float(table[2]["noise"]) == pytest.approx(0.1, rel=0.1)
    assert table[0]["reason"].startswith("'@arrives: it is 0.8") and "diverged at joint j" in table[4]["reason"]
    assert [each["trace"] for each in table[1:3]] == ["traces/row-1.mcap", ""] and (out / "summary.png").stat().st_size
    assert_replays(out / table[5]["trace"])

    again = cli("experiment", file, "--output", out, "--row=3", "--json").json
    assert str(again["noise"]) == table[3]["noise"]
    assert_replays(again["trace"])
    assert (
        cli("experiment", file, "--output", tmp_path / "alone", "--jobs=1").status == 0
        and rows(tmp_path / "alone") == table
    )


def test_samples_from_ranges_run_on_a_traces_inputs_with_metrics_from_events(tmp_path):
    cli(
        "run", "example:arm", "--scenario=example:arm/scenario.yaml", "--duration=2.1", "--trace", tmp_path / "arm.mcap"
    )
    metrics = {
        "drops": {"event": "detachment", "where": {"reason": "overload"}},
        "taken": {"event": "attachment", "reduce": "first"},
    }
    file = write_manifest(
        tmp_path,
        name="e.yaml",
        inputs_from="arm.mcap",
        samples=5,
        parameters={"body:payload.mass": {"range": [0.1, 2], "log": True}},
        metrics=metrics,
    )
    assert cli("experiment", file, "--output", tmp_path / "out").status == 0
    table = rows(tmp_path / "out")
    assert {(each["seed"], each["taken"]) for each in table} == {("7", "1.501")}
    assert {(float(each["body:payload.mass"]) > 0.65, each["drops"]) for each in table} == {(False, "0"), (True, "1")}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_study_resumes_and_a_changed_one_is_kept_apart(tmp_path, ending):
    file, out = study(tmp_path, seeds=list(range(30)), parameters={"actuators.m.driver.kp": [20]}), tmp_path / "out"
    with subprocess.Popen(
        [sys.executable, "-m", "fibril_simulation", "experiment", file, "-o", out, "--jobs=1"],
        stderr=subprocess.DEVNULL,
    ) as process:
        until(lambda: finished(out) >= 2)
        process.send_signal(ending)
    done = finished(out)
    with (out / "journal.jsonl").open("a") as journal:
        journal.write('{"row": 29, "stat')
    assert cli("experiment", file, "--output", out, "--json").json["resumed"] == done
    assert finished(out) == 30 and [each["seed"] for each in rows(out)] == [str(each) for each in range(30)]
    before = rows(out)
    changed = cli("experiment", file, "--output", out, "--set=body:bob.mass=2")
    assert changed.status == 2 and "another study" in changed.err and rows(out) == before


def test_a_task_that_kills_its_process_harms_no_other():
    with local_workers(signal.raise_signal, 2) as workers:
        done = dict(workers.each([signal.SIGINT, signal.SIGKILL, signal.SIGWINCH]))
    assert done[signal.SIGINT].result() is done[signal.SIGWINCH].result() is None
    with pytest.raises(WorkerDiedError, match="killed by SIGKILL"):
        done[signal.SIGKILL].result()


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    (source := tmp_path / "source").mkdir()
    file = study(source, seeds=list(range(12)))
    assert cli("experiment", file, "--output", tmp_path / "local").status == 0
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard": False}
            )
        )
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--host=127.0.0.1",
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
        ]
        workers = [
            stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)) for _ in range(2)
        ]
        for each in workers:
            stack.callback(each.kill)
        until(lambda: len(cluster.scheduler.workers) == 2)
        command = [
            sys.executable,
            "-m",
            "fibril_simulation",
            "experiment",
            file,
            "-o",
            tmp_path / "dask",
            "--scheduler",
            cluster.scheduler_address,
        ]
        client = stack.enter_context(subprocess.Popen(command))
        stack.callback(client.kill)
        until(lambda: finished(tmp_path / "dask") >= 1)
        shutil.rmtree(source)
        os.kill(workers[0].pid, signal.SIGKILL)
        assert client.wait(90) == 0
    assert rows(tmp_path / "dask") == rows(tmp_path / "local")
    assert_replays(tmp_path / "dask/traces/row-35.mcap")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"parameters": {"actuators.m.driver.kpp": [1]}}, "did you mean 'kp'"),
        ({"parameters": {"body:bob.mass": [1, -1]}}, "body:bob.mass"),
        ({"parameters": {"body:bob.mass": [*range(1, 5000), -1, 7]}}, "body:bob.mass"),
        ({"parameters": {"devices.enc.rate": [*range(1, 99), 9000, 7]}}, "faster than the physics"),
        ({"parameters": {"body:bob.condim": [1] * 10 + [2, 3]}}, "condim"),
        ({"metrics": {"m": {"signal": "joint:j.position", "to": 2}}}, "the run ends before this"),
        ({"metrics": {"m": {"expectation": 0, "from": 0.5}}}, "its own window"),
        ({"metrics": {"m": {"contact": ["bob", "bob"]}}}, "cannot touch itself"),
        ({"parameters": {"body:bob.mass": []}}, "at least one value"),
        ({"parameters": {"body:bob.mass": {"range": [2, 1]}}, "samples": 3}, "low less than high"),
        ({"parameters": {"body:bob.mass": {"range": [1, 2]}}}, "`samples: N`"),
        (
            {"parameters": {f"joint:j.{each}": {"range": [0, 1], "steps": 999} for each in ("damping", "armature")}},
            "the limit is 100,000",
        ),
        ({"metrics": {"m": {"signal": "body:bob.position"}}}, "pick one"),
        ({"metrics": {"seed": METRICS["final"]}}, "a column of this name"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, keys, message):
    status, _, said = cli("experiment", study(tmp_path, **keys), "--output", tmp_path / "out")
    assert status == 2 and "experiment.yaml" in said and message in said and not (tmp_path / "out").exists()


def test_warnings_come_before_any_run(tmp_path):
    swept = {"ros.tf_rate": [10, 20], "actuators.m.driver.kp": [5, 1e7], "body:bob.mass": [1, 2]}
    warnings = load_experiment(study(tmp_path, parameters=swept), Overrides()).warnings
    assert [each for each in warnings if "no effect" in each] == [warnings[0]] and "ros.tf_rate" in warnings[0]
    assert "(with actuators.m.driver.kp = 10000000.0)" in warnings[1]


def test_missing_matplotlib_is_found_before_any_run(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, _, said = cli("experiment", study(tmp_path), "--output", tmp_path / "out")
    assert status == 2 and "needs matplotlib" in said and not (tmp_path / "out").exists()


@pytest.mark.parametrize("fault", ["dropout", "none"])
def test_an_overdue_device_gives_no_metric(tmp_path, fault):
    reductions = ("first", "last", "max", "count")
    metrics = {each: {"signal": "device:enc.position[j]", "reduce": each} for each in reductions}
    file = study(tmp_path, metrics=metrics, parameters={})
    inputs = [{"at": 0.1, "input": "device:enc/fault", "value": fault}]
    write_manifest(tmp_path, name="scenario.yaml", duration=0.3, inputs=inputs)
    found = run_row(load_experiment(file, Overrides()), 0).metrics
    assert [each for each in reductions if found[each] is None] == (["last", "max"] if fault == "dropout" else [])


def test_a_nan_is_not_skipped_by_min_or_max(tmp_path):
    metrics = {each: {"signal": "device:enc.position[j]", "reduce": each} for each in ("min", "max", "max_abs")}
    file = study(tmp_path, metrics=metrics, parameters={"devices.enc.dropout": [0.2]})
    assert all(map(math.isnan, run_row(load_experiment(file, Overrides()), 0).metrics.values()))


def test_a_contact_metric_gives_the_time_of_landing(tmp_path):
    write_manifest(
        tmp_path,
        """<mujoco><worldbody><geom name="floor" type="plane" size="1 1 1"/><body name="base" pos="0 0 .6"><freejoint/>
        <body><geom size=".1"/></body></body></worldbody></mujoco>""",
    )
    metrics = {"landed": {"contact": ["base", "floor"], "reduce": "first"}}
    file = write_manifest(tmp_path, name="e.yaml", manifest="simulation.yaml", duration=0.4, metrics=metrics)
    assert run_row(load_experiment(file, Overrides()), 0).metrics["landed"] == pytest.approx(
        math.sqrt(1 / 9.81), abs=0.005
    )
