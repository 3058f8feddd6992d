"""A shrunk Trial as a Scenario's file."""

from __future__ import annotations

import io
import json
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from fibril_simulation.plain import printable, strict
from fibril_simulation.studies.experiments.experiment import Experiment
from fibril_simulation.studies.shrinking.search import Shrunk

_LINE_WIDTH = 10_000


def scenario_document(experiment: Experiment, shrunk: Shrunk) -> dict[str, Any]:
    """The keys of the Scenario. It has every parameter that is left, and the seed unless that is the Manifest's."""
    trial = shrunk.trial
    assert trial.scenario is not None
    settings = trial.scenario.settings
    parameters = {key: value for key, value in trial.parameters.values.items() if key != "seed"}
    if trial.seed != experiment.manifest.document.get("seed", 0):
        parameters["seed"] = trial.seed
    sections = {
        "parameters": parameters,
        "inputs": [each.model_dump(exclude_none=True) for each in settings.inputs],
        "expect": [each.model_dump(by_alias=True, exclude_unset=True) for each in settings.expect],
    }
    return {"duration": trial.duration, **{key: strict(section) for key, section in sections.items() if section}}


def scenario_text(experiment: Experiment, shrunk: Shrunk) -> str:
    """The Scenario as YAML, with one line for each entry."""
    document = scenario_document(experiment, shrunk)
    for key in document.keys() & {"inputs", "expect"}:
        document[key] = [_on_one_line(entry) for entry in document[key]]
    yaml = YAML()
    yaml.width = _LINE_WIDTH
    yaml.indent(sequence=4, offset=2)
    text = io.StringIO()
    source = printable(json.dumps(experiment.path.name, ensure_ascii=False))
    text.write(f"# Row {shrunk.row} of {source}, shrunk. It failed {shrunk.failures} of {shrunk.repeats} times.\n")
    yaml.dump(document, text)
    return text.getvalue()


def _on_one_line(entry: dict[str, Any]) -> CommentedMap:
    mapping = CommentedMap(entry)
    mapping.fa.set_flow_style()
    return mapping
