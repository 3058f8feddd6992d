"""What a calibration leaves: a parameter set, the errors before and after, and a plot."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from fibril_simulation.figures import new_figure
from fibril_simulation.model.contact_properties import CONTACT_PROPERTIES
from fibril_simulation.plain import strict
from fibril_simulation.studies.calibration.device_errors import Measured
from fibril_simulation.studies.calibration.fitting import Fit, FitTask
from fibril_simulation.studies.calibration.problem import Mask
from fibril_simulation.studies.calibration.uncertainty import Estimate

_MAX_PANELS = 12
_MAX_POINTS = 3000


@dataclass(frozen=True)
class RmsErrors:
    """With the Manifest's values, and with the fitted ones."""

    before: float
    after: float


@dataclass(frozen=True)
class SeriesErrors:
    """One signal's errors in one recording, where it was fitted and where it was held out."""

    recording: str
    signal: str
    fitted: RmsErrors | None
    held_out: RmsErrors | None


def parameter_set_text(task: FitTask, estimates: Mapping[str, Estimate], measured: Iterable[Measured]) -> str:
    """As YAML. The parameters that were held are in it too, since the estimates hold only with them."""
    document = CommentedMap(strict(task.held.values))
    for each in measured:
        document.pop(each.key, None)
        document[each.key] = _on_one_line(each.value)
    for parameter in task.parameters:
        found = estimates.get(parameter.name)
        if found is None or (task.choose and not found.fitted):
            continue
        for key, nominal in parameter.nominal.items():
            if found.fitted:
                document[key] = float(f"{found.value:.8g}")
                comment = "; ".join(filter(None, ("95%: {:.5g} to {:.5g}".format(*found.interval), found.note)))
            # To set a contact property, even to the value that it has, makes it outrank the other geom's.
            elif nominal is not None and key.rpartition(".")[2] not in CONTACT_PROPERTIES:
                document[key], comment = nominal, found.note
            else:
                continue
            document.yaml_add_eol_comment(" ".join(comment.split()), key)
    text = io.StringIO()
    YAML().dump(document, text)
    return text.getvalue()


def _on_one_line(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    sequence = CommentedSeq(value)
    sequence.fa.set_flow_style()
    return sequence


def errors_of(fit: Fit) -> list[SeriesErrors]:
    """The root mean square error of each series, in what was fitted and in what was held out."""

    def errors(rows: Mask) -> RmsErrors | None:
        if not rows.any():
            return None
        return RmsErrors(*(float(np.sqrt(np.mean(each[rows] ** 2))) for each in (fit.before, fit.after)))

    table = []
    for index, (recording, signal) in enumerate(fit.problem.names):
        own = fit.problem.series == index
        name = fit.problem.predictor.recordings[recording].name
        table.append(SeriesErrors(name, signal, errors(own & fit.fitted), errors(own & fit.held_out)))
    return table


def plot_fit(fit: Fit, path: Path) -> None:
    """A row for each series: on the left its measurements and both predictions, on the right both errors."""
    problem = fit.problem
    names = problem.names[:_MAX_PANELS]
    with new_figure(path, 12, 0.8 + 2.1 * len(names)) as figure:
        axes = figure.subplots(len(names), 2, squeeze=False, width_ratios=(3, 2))
        for index, ((number, signal), (left, right)) in enumerate(zip(names, axes, strict=True)):
            recording = problem.predictor.recordings[number]
            rows = np.flatnonzero((problem.series == index) & (fit.fitted | fit.held_out))
            rows = rows[:: len(rows) // _MAX_POINTS + 1]
            times, measured = recording.start + problem.times[rows], problem.measured[rows]
            left.plot(times, measured, ".", color="0.55", markersize=3, label="measured")
            left.plot(times, measured + fit.before[rows], "--", color="C1", linewidth=1, label="before")
            left.plot(times, measured + fit.after[rows], color="C0", linewidth=1, label="after")
            left.set_title(f"{recording.name}: {signal}", loc="left", fontsize="medium")
            right.plot(times, fit.before[rows], ".", color="C1", markersize=2, alpha=0.5)
            right.plot(times, fit.after[rows], ".", color="C0", markersize=2)
            right.set_title("error", loc="left", fontsize="medium")
            for axis in (left, right):
                whole_height = axis.get_xaxis_transform()
                shade = {"color": "C2", "alpha": 0.12, "linewidth": 0, "label": "not fitted"}
                axis.fill_between(times, 0, 1, where=fit.held_out[rows], transform=whole_height, **shade)
        for axis in axes[-1]:
            axis.set_xlabel("time (s)")
        handles, labels = axes[-1, 0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False)
