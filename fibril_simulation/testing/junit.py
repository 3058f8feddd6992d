"""The results of tests as JUnit XML, which CI services show."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from fibril_simulation.outputs import output_file
from fibril_simulation.plain import printable
from fibril_simulation.testing.suite import FinishedRow, Suite


def write_junit(suites: Sequence[Suite], path: Path) -> None:
    """A `testsuite` for each file and a `testcase` for each row.

    A failed expectation is a `failure`. Anything else that did not pass is an `error`.
    """
    root = ElementTree.Element("testsuites", _totals([case for suite in suites for case in suite.cases]))
    for suite in suites:
        name = _text(suite.name)
        element = ElementTree.SubElement(root, "testsuite", {"name": name, **_totals(suite.cases)})
        for case in suite.cases:
            attributes = {"classname": name, "name": _text(case.name), "time": f"{case.seconds:.3f}"}
            testcase = ElementTree.SubElement(element, "testcase", attributes, file=_text(str(suite.file)))
            if not case.passed:
                _add_problem(testcase, case)
    ElementTree.indent(root)
    with output_file(path) as output:
        ElementTree.ElementTree(root).write(output.partial, encoding="utf-8", xml_declaration=True)


def _add_problem(testcase: ElementTree.Element, case: FinishedRow) -> None:
    tag = "failure" if case.status == "failed" else "error"
    problem = ElementTree.SubElement(testcase, tag, type=case.status, message=_text(case.reason.partition("\n")[0]))
    problem.text = _text(f"{case.reason}\n{case.details()}")
    # Jenkins and GitLab link to the files that are named in this way.
    files = [path.absolute() for path in (case.report, case.trace, case.log) if path]
    ElementTree.SubElement(testcase, "system-out").text = _text("".join(f"[[ATTACHMENT|{each}]]\n" for each in files))


def _totals(cases: Sequence[FinishedRow]) -> dict[str, str]:
    failures = sum(case.status == "failed" for case in cases)
    errors = sum(not case.passed for case in cases) - failures
    seconds = sum(case.seconds for case in cases)
    return {"tests": str(len(cases)), "failures": str(failures), "errors": str(errors), "time": f"{seconds:.3f}"}


def _text(text: str) -> str:
    """Text with no character that XML forbids."""
    return re.sub("[\ufffe\uffff]", "?", printable(text))
