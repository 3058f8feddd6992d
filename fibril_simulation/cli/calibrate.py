"""`fibril_sim calibrate`."""

from __future__ import annotations

import itertools
import math
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibril_simulation.cli import options
from fibril_simulation.cli.output import print_json, say, say_table, warn
from fibril_simulation.cli.progress import progress_bar
from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.outputs import output_file, refuse_input_as_output, user_path

if TYPE_CHECKING:
    from fibril_simulation.studies.calibration.device_errors import DeviceErrors
    from fibril_simulation.studies.calibration.fitting import Fit, FitTask
    from fibril_simulation.studies.calibration.reporting import RmsErrors


def calibrate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A calibration file or, with --bag, a Manifest.")],
    bag: Annotated[
        Path | None,
        typer.Option("--bag", metavar="BAG", help="Fit what this rosbag2 determines, and measure the Devices."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PARAMETERS", help="The parameter set to write. By default it is printed."
        ),
    ] = None,
    start: Annotated[
        float | None, typer.Option("--from", metavar="S", min=0, help="With --bag: skip this many seconds of it.")
    ] = None,
    end: Annotated[
        float | None, typer.Option("--to", metavar="S", min=0, help="With --bag: stop at this second.")
    ] = None,
    jobs: options.JobsOption = None,
    profile: options.ProfileOption = None,
    parameters: options.ParametersOption = None,
    assignments: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Fit parameters and delays to a bag, a CSV or a trace. A plot of the fit is written beside the parameter set."""
    from fibril_simulation.manifest.parameters import read_parameters
    from fibril_simulation.studies.calibration import automatic, fitting, reporting, settings
    from fibril_simulation.studies.calibration.recording import Window
    from fibril_simulation.studies.subject import Overrides
    from fibril_simulation.studies.workers import cores

    window = Window(start or 0, math.inf if end is None else end)
    if bag is None and (start, end) != (None, None):
        raise InputError(
            "these go with --bag; in a calibration file, give a recording `from` and `to`", file="--from, --to"
        )
    if not window.start < window.end:
        raise InputError("this must be later than --from", file="--to")
    with ExitStack() as outputs:
        written = picture = None
        if output:
            import_extra("matplotlib", "studies")  # The plot must not fail after a long fit.
            made = output_file(output, (".yaml", ".yml"), inputs=(file, parameters), if_exists="move_aside")
            written = outputs.enter_context(made)
        devices = None
        if bag is None:
            overrides = Overrides(profile, read_parameters(parameters, assignments or ()))
            task = settings.load_task(file, overrides, warn, output)
        else:
            manifest = options.manifest_from(file, profile, parameters, assignments)
            if output:
                refuse_input_as_output(output, [*manifest.input_files, bag / "metadata.yaml"])
            task, devices = automatic.task_from_bag(manifest, user_path(bag), window, warn)
        fit = None
        if task.recordings:
            runs = itertools.count(1)
            with progress_bar("Fitting, runs made", None, in_logs=True) as progress:
                progress(0)
                fit = fitting.fit(task, jobs or cores(), warn, lambda: progress(next(runs)))
        text = reporting.parameter_set_text(task, fit.estimates if fit else {}, devices.measured if devices else ())
        if written:
            written.partial.write_text(text, encoding="utf-8")
        if output and fit:
            picture = outputs.enter_context(output_file(output.with_suffix(".png"), if_exists="other_name"))
            reporting.plot_fit(fit, picture.partial)
    if written and written.moved_aside:
        warn(f"{output} existed, and is now {written.moved_aside}")
    if fit and fit.systematic:
        warn(
            f"the errors of {', '.join(fit.systematic)} do not look like noise, so the values may be further off than "
            "their intervals say. Either the recording is not what the Manifest takes it for (for a bag, "
            "`fibril_sim conform` checks that), or the robot does something that these parameters cannot describe"
        )
    if as_json:
        print_json(_document(task, fit, devices) | {"plot": picture.path if picture else None})
        return
    _describe(task, fit, devices)
    if output is None:
        say("\nThe parameter set (--output FILE writes it, with a plot of the fit):")
        for line in text.splitlines():
            say(f"  {line}")
    else:
        also = f" and {picture.path}" if picture else ""
        say(f"\nWrote {output}{also}. Use it with --parameters {shlex.quote(str(output))}")


def _document(task: FitTask, fit: Fit | None, devices: DeviceErrors | None) -> dict[str, object]:
    from fibril_simulation.studies.calibration.reporting import errors_of

    return {
        "parameters": fit.estimates if fit else {},
        "errors": errors_of(fit) if fit else [],
        "systematic": fit.systematic if fit else [],
        "clocks": [{"recording": each.name, **vars(clock)} for each in task.recordings for clock in each.clocks],
        "devices": {each.key: each.value for each in devices.measured} if devices else {},
        "to_record": _what_to_record(task, fit, devices),
    }


def _describe(task: FitTask, fit: Fit | None, devices: DeviceErrors | None) -> None:
    from fibril_simulation.studies.bags.clocks import describe
    from fibril_simulation.studies.calibration.reporting import errors_of

    for recording in task.recordings:
        for clock in recording.clocks:
            say(f"In {recording.name}, {describe(clock)}. That is taken out.\n")
    if fit:
        table = [("parameter", "value", "95% interval", "")]
        for name, each in fit.estimates.items():
            value = "-" if each.value is None else f"{each.value:.6g}"
            note = each.note if each.identifiable else f"NOT DETERMINED: {each.note}"
            table.append((name, value, "{:.5g} to {:.5g}".format(*each.interval), note))
        say_table(table)
        say()
        rows = [(each.recording, each.signal, _change(each.fitted), _change(each.held_out)) for each in errors_of(fit)]
        say_table([("recording", "signal", "RMS error, fitted", "not fitted"), *rows])
    else:
        say("Nothing is fitted: that takes a bag with commands, and with a sensor that shows the motion.")
    if devices and devices.measured:
        say(f"\nMeasured, with {devices.still_seconds:g} s at rest:")
        say_table([(each.key, str(each.value)) for each in devices.measured], indent="  ")
    if advice := _what_to_record(task, fit, devices):
        say("\nTo determine more:")
        for line in advice:
            say(f"  {line}")


def _what_to_record(task: FitTask, fit: Fit | None, devices: DeviceErrors | None) -> list[str]:
    """A line for each kind of recording that is missing, which starts with the parameters that need it."""
    needs: dict[str, list[str]] = {}
    for parameter in task.parameters:
        if parameter.advice and not (fit and fit.estimates[parameter.name].identifiable):
            needs.setdefault(parameter.advice, []).append(parameter.name)
    lines = [f"{', '.join(names)}: {advice}" for advice, names in needs.items()]
    return [*lines, *(devices.advice if devices else ())]


def _change(errors: RmsErrors | None) -> str:
    return f"{errors.before:.3g} -> {errors.after:.3g}" if errors else "-"
