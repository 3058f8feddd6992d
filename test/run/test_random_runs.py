"""A few of the random runs of `benchmarks/determinism`."""

import itertools
import json

from benchmarks.determinism.checking import check_seeds
from benchmarks.determinism.dice import Dice
from benchmarks.determinism.manifests import write_manifest
from fibril_simulation.components.api.registry import type_names
from fibril_simulation.engine.episode import Episode


def test_random_runs_replay_from_full_lean_resumed_and_live_traces_and_in_another_process(tmp_path):
    failures = check_seeds(range(21), tmp_path)
    assert not failures, "\n".join(f"seed {seed}: {failure}" for seed, failure in failures.items())


def test_a_run_that_depends_on_something_unrecorded_is_found(tmp_path, monkeypatch):
    begin, episodes = Episode.begin, itertools.count(1)

    def begin_with_a_leak(episode):
        episode.state.data.qvel[0] += 1e-15 * next(episodes)
        begin(episode)

    monkeypatch.setattr(Episode, "begin", begin_with_a_leak)
    assert "the replay of full.mcap differs" in check_seeds([5], tmp_path)[5]


def test_the_generator_makes_every_type_of_component_and_every_kind_of_file(tmp_path):
    documents = []
    for seed in range(300):
        (tmp_path / str(seed)).mkdir()
        documents.append(json.loads(write_manifest(Dice(seed), tmp_path / str(seed)).read_text()))
    made = {
        section: {each["type"] for document in documents for each in document.get(section, {}).values()}
        for section in ("devices", "controllers", "domains")
    }
    made["drivers"] = {
        each["driver"]["type"] for document in documents for each in document.get("actuators", {}).values()
    }
    assert made == {section: set(type_names(section, extensions=False)) for section in made}
    files = {document.get(key) for document in documents for key in ("model", "world")}
    assert files >= {"robot.urdf", "robot.xml", "world.sdf", "world.xml", "map.yaml", "ground.stl"}
