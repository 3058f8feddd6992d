"""An experiment's folder: the journal that lets it resume, and the table and summary that are made from that."""

from __future__ import annotations

import csv
import fcntl
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.figures import new_figure
from fibril_simulation.outputs import output_file, user_path
from fibril_simulation.plain import spreadsheet_cell
from fibril_simulation.studies.experiments.code_state import changed_file, code_state
from fibril_simulation.studies.experiments.experiment import Experiment
from fibril_simulation.studies.experiments.trial import RowResult

FORMAT_VERSION = 1
_JOURNAL = "journal.jsonl"
_JOURNAL_START = b'{"format_version": '
_CODE_STATE = "resume.json"
_ROW_FILES = ("traces/row-*.mcap", "logs/row-*.log", "reports/row-*.html")
_MAX_PLOTTED = 6


class Results:
    """The results in one folder. They are appended to `journal.jsonl`, from which the other files are made.

    The journal's first line says which study it is. Each line after it is one finished row, in any order.

    An experiment refuses a folder whose results are stale. A test replaces them, and so it does those of a test that
    has finished: it reuses only the rows of one that was interrupted.
    """

    def __init__(self, folder: Path, experiment: Experiment) -> None:
        folder = user_path(folder)
        self.folder, self._experiment = folder, experiment
        self._offsets: dict[int, int] = {}
        """Where each finished row starts in the journal."""
        self.not_resumed = ""
        """Why the rows of an interrupted test were discarded, if they were."""
        _refuse_foreign_files(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._journal = (folder / _JOURNAL).open("a+b")
        except OSError as error:
            raise InputError(f"cannot write here: {error.strerror}; choose another --output", file=folder) from error
        try:
            self._resume()
        except BaseException:
            self._journal.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._journal.close()

    def __len__(self) -> int:
        return len(self._offsets)

    def __contains__(self, row: int) -> bool:
        return row in self._offsets

    def add(self, row: int, result: RowResult) -> None:
        """Store a finished row, and its trace if it has one."""
        trace = ""
        if result.trace:
            trace = self.keep_trace(row, result.trace).relative_to(self.folder).as_posix()
        entry = {
            "row": row,
            "status": result.status,
            "reason": result.reason,
            "metrics": result.metrics,
            "trace": trace,
        }
        if self._experiment.is_test:
            entry["seconds"] = round(result.seconds, 3)
        self.keep_log(row, result.log)
        self._offsets[row] = self._append(entry)

    def keep_trace(self, row: int, trace: bytes) -> Path:
        with output_file(self.folder / "traces" / f"row-{row}.mcap") as output:
            output.partial.write_bytes(trace)
        return output.path

    def keep_log(self, row: int, log: bytes) -> None:
        """Store what a row's stack printed, if anything."""
        if log:
            with output_file(self.log_path(row)) as output:
                output.partial.write_bytes(log)

    def log_path(self, row: int) -> Path:
        return self.folder / "logs" / f"row-{row}.log"

    def report_path(self, row: int) -> Path:
        return self.folder / "reports" / f"row-{row}.html"

    def finish_test(self) -> None:
        """Say that the test is over, so that the same command runs it again and does not resume it."""
        (self.folder / _CODE_STATE).unlink(missing_ok=True)

    def entries(self) -> Iterator[dict[str, Any]]:
        """The journal's entry for each finished row, in the order of the rows."""
        for row in sorted(self._offsets):
            self._journal.seek(self._offsets[row])
            yield json.loads(self._journal.readline())

    def write_table(self) -> None:
        """Write `results.csv`, with the rows that are finished."""
        columns = ["row", *self._experiment.grid.keys, "seed", *self._experiment.metrics, "status", "reason", "trace"]
        with (
            output_file(self.folder / "results.csv") as output,
            output.partial.open("w", encoding="utf-8", newline="") as file,
        ):
            table = csv.writer(file)
            table.writerow(map(spreadsheet_cell, columns))
            for row in self._rows():
                cells = (row.get(column) for column in columns)
                table.writerow(
                    spreadsheet_cell(json.dumps(each) if isinstance(each, tuple | dict) else each) for each in cells
                )

    def write_summary(self) -> dict[str, Any]:
        """Write `summary.json` and `summary.png`, and return what the first holds."""
        grid, names = self._experiment.grid, list(self._experiment.metrics)
        columns: dict[str, list[Any]] = {name: [] for name in ("row", "status", "seed", *grid.keys, *names)}
        for row in self._rows():
            for name, column in columns.items():
                column.append(row.get(name))
        measured = {name: np.array(columns[name], float) for name in names}
        statistics = {name: _statistics(columns["row"], values) for name, values in measured.items()}
        summary = {"runs": len(self), "statuses": Counter(columns["status"]), "metrics": statistics}
        with output_file(self.folder / "summary.json") as output:
            output.partial.write_text(json.dumps(summary, indent=2))
        passed = np.array(columns["status"]) == "passed"
        across = {key: columns[key] for key in grid.keys or ["seed"]}
        with output_file(self.folder / "summary.png") as output:
            _plot(output.partial, across, measured or {"passed": passed.astype(float)}, passed)
        return summary

    def _resume(self) -> None:
        """Lock the journal, and read which rows are finished."""
        journal, head = self._journal, {"format_version": FORMAT_VERSION, "study": self._experiment.fingerprint}
        if self._experiment.is_test:
            head["test"] = True
        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            command = "test" if self._experiment.is_test else "experiment"
            raise InputError(
                f"another `fibril_sim {command}` is writing here; wait for it", file=self.folder
            ) from error
        offset = journal.seek(0)
        # A line that a kill or a full disk cut short has no newline. Its row is run again.
        for number, line in enumerate(iter(journal.readline, b""), start=1):
            if not line.endswith(b"\n"):
                break
            try:
                entry = json.loads(line)
                if number > 1:
                    self._offsets[entry["row"]] = offset
            except (ValueError, KeyError, TypeError) as error:
                raise InputError("this line is damaged; delete it", file=self.folder / _JOURNAL, line=number) from error
            if number == 1 and (change := self._change_since(entry, head)):
                if not (self._experiment.is_test and isinstance(entry, dict) and entry.get("test")):
                    problem = f"these results are of another study: {change}"
                    raise InputError(f"{problem}; choose a new --output, or delete this folder", file=self.folder)
                self._discard_rows(change)
                break
            offset += len(line)
        journal.truncate(offset)
        if offset == 0:
            self._begin(head)

    def _change_since(self, found_head: object, head: object) -> str | None:
        """Why the journal's rows cannot be reused."""
        if found_head != head:
            return "its file, Manifest, model, Scenario or MuJoCo has changed"
        if not (self._experiment.has_code or self._experiment.is_test):
            return None
        try:
            changed = changed_file(json.loads((self.folder / _CODE_STATE).read_bytes()))
        except (OSError, ValueError):
            return f"its {_CODE_STATE} cannot be read"
        return f"{changed} has changed" if changed else None

    def _discard_rows(self, change: str) -> None:
        if (self.folder / _CODE_STATE).exists():
            self.not_resumed = change
        for pattern in _ROW_FILES:
            for path in self.folder.glob(pattern):
                if path.stem.removeprefix("row-").isdigit():
                    path.unlink()

    def _begin(self, head: dict[str, Any]) -> None:
        experiment = self._experiment
        self._append(head)
        if experiment.has_code or experiment.is_test:
            state = code_state(experiment.path.parent, experiment.policy, experiment.stack)
            with output_file(self.folder / _CODE_STATE) as output:
                output.partial.write_text(json.dumps(state))

    def _append(self, entry: dict[str, Any]) -> int:
        offset = self._journal.seek(0, 2)
        self._journal.write(f"{json.dumps(entry)}\n".encode())
        self._journal.flush()
        return offset

    def _rows(self) -> Iterator[dict[str, Any]]:
        for entry in self.entries():
            entry.pop("seconds", None)
            values, seed = self._experiment.grid.row(entry["row"])
            yield {**entry.pop("metrics"), **values, "seed": seed, **entry}


def _refuse_foreign_files(folder: Path) -> None:
    """A folder is ours if it has our journal. In any other, the names that we write must be free."""
    real_folder = Path(os.path.realpath(folder))
    with suppress(OSError), (real_folder / _JOURNAL).open("rb") as journal:
        start = journal.read(len(_JOURNAL_START))
        if start == _JOURNAL_START:
            return
        if not _JOURNAL_START.startswith(start):
            raise InputError(f"this holds another {_JOURNAL}; choose a new --output", file=folder)
    for pattern in ("results.csv", "summary.json", "summary.png", _CODE_STATE, *_ROW_FILES):
        for path in real_folder.glob(pattern):
            raise InputError(f"this holds another {path.relative_to(real_folder)}; choose a new --output", file=folder)


def _statistics(rows: list[int], values: Any) -> dict[str, Any]:
    """The spread of one metric over the rows in which it is a finite number."""
    finite = np.where(np.isfinite(values), values, np.nan)
    if np.isnan(finite).all():
        return {"count": 0}
    low, high = int(np.nanargmin(finite)), int(np.nanargmax(finite))
    spread = {"count": int(np.isfinite(finite).sum()), "mean": np.nanmean(finite), "stddev": np.nanstd(finite)}
    return spread | {"min": finite[low], "min_row": rows[low], "max": finite[high], "max_row": rows[high]}


def _plot(path: Path, across: dict[str, list[Any]], measured: dict[str, Any], passed: Any) -> None:
    """Draw each metric against each swept key."""
    keys, names = list(across)[:_MAX_PLOTTED], list(measured)[:_MAX_PLOTTED]
    with new_figure(path, 1.5 + 3.5 * len(keys), 0.8 + 2.4 * len(names)) as figure:
        axes = figure.subplots(len(names), len(keys), sharex="col", sharey="row", squeeze=False)
        for column, key in enumerate(keys):
            numeric = all(type(each) in (int, float) for each in across[key])
            x = np.array(across[key] if numeric else [str(each) for each in across[key]])
            for axis, name in zip(axes[:, column], names, strict=True):
                axis.plot(x[passed], measured[name][passed], "o", alpha=0.6, markersize=4, label="passed")
                axis.plot(x[~passed], measured[name][~passed], "x", color="C3", label="did not pass")
                axis.set_ylabel("" if column else name)
                axis.grid(alpha=0.3)
            axes[-1, column].set_xlabel(key)
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
