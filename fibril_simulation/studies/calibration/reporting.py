"""What a calibration leaves: a parameter set, the errors, and a plot."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from fibril_simulation.figures import new_figure
from fibril_simulation.plain import strict
from fibril_simulation.studies.calibration.fitting import Calibration

_MAX_PANELS = 12
_MAX_POINTS = 3000


def write_parameter_set(calibration: Calibration, path: Path) -> None:
    """The parameters that were held are in it too, since the estimates hold only with them."""
    document = CommentedMap(strict(calibration.held.values))
    for key, each in calibration.parameters.items():
        document[key] = float(f"{each.value:.8g}")
        document.yaml_add_eol_comment(
            f"95%: {each.interval[0]:.5g} to {each.interval[1]:.5g}" + f"; {each.note}" * bool(each.note), key
        )
    YAML().dump(document, path)


def errors_of(calibration: Calibration) -> list[dict[str, Any]]:
    """The root mean square error of each series before and after, in what was fitted and in what was held out."""
    table = []
    for index, (recording, signal) in enumerate(calibration.problem.names):
        row: dict[str, Any] = {"recording": calibration.recordings[recording].name, "signal": signal}
        for part, rows in (("fitted", calibration.fitted), ("held_out", calibration.held_out)):
            own = rows & (calibration.problem.series == index)
            errors = {"before": calibration.before[own], "after": calibration.after[own]}
            row[part] = {when: float(np.sqrt(np.mean(each**2))) for when, each in errors.items()} if own.any() else None
        table.append(row)
    return table


def plot_fit(calibration: Calibration, path: Path) -> None:
    problem = calibration.problem
    names = problem.names[:_MAX_PANELS]
    with new_figure(path, 12, 0.8 + 2.1 * len(names)) as figure:
        axes = figure.subplots(len(names), 2, squeeze=False, width_ratios=(2, 1))
        for index, ((recording, signal), (left, right)) in enumerate(zip(names, axes, strict=True)):
            own = np.flatnonzero(problem.series == index)
            own = own[:: len(own) // _MAX_POINTS + 1]
            times, measured, used = (
                problem.times[own],
                problem.measured[own],
                (calibration.fitted | calibration.held_out)[own],
            )
            left.plot(times, measured, ".", color="0.55", markersize=3, label="measured")
            left.plot(times, measured + calibration.before[own], "--", color="C1", linewidth=1, label="before")
            left.plot(times, measured + calibration.after[own], color="C0", linewidth=1, label="after")
            left.set_title(f"{calibration.recordings[recording].name}: {signal}", loc="left", fontsize="medium")
            right.plot(times[used], calibration.after[own][used], ".", markersize=2)
            right.set_title("error after", loc="left", fontsize="medium")
            if len(judged := times[calibration.held_out[own]]):
                for axis in (left, right):
                    axis.axvspan(judged[0], judged[-1], color="C2", alpha=0.12, label="not fitted")
        for axis in axes[-1]:
            axis.set_xlabel("time (s)")
        figure.legend(
            *axes[len(names) - 1, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
        )
