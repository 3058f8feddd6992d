"""Expand a xacro file, with or without ROS installed, and report its errors at the user's files.

xacro has no hooks, so some of its functions are replaced for the time of one expansion. They are internal, which is
why `pyproject.toml` bounds the version of xacro.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any
from xml.dom import minidom
from xml.parsers import expat
from xml.sax.saxutils import escape

from fibril_simulation.errors import InputError, import_extra, no_such
from fibril_simulation.model.files import ModelFiles, read_file
from fibril_simulation.model.mjcf import MAX_INCLUDE_DEPTH
from fibril_simulation.model.packages import Packages, as_installed, missing_package
from fibril_simulation.model.xml_tree import Node, parse_xml, well_formed

MAX_EXPANSIONS = 20_000

# `$(find)` of a missing package is an error only if a file is read from it. Often it only names a Gazebo setting.
_ABSENT = "/absent-package/"
_HOW_TO_SET = "xacro_args in the Manifest, or init's --xacro-arg NAME=VALUE"
# xacro keeps its state in globals.
_LOCK = threading.Lock()


def parse_expanded(
    path: Path, content: bytes, packages: Packages, arguments: Mapping[str, str]
) -> tuple[Node, bytes, list[str]]:
    """Parse a file, and expand it first if it holds xacro. Returns the root, the expanded text and the warnings."""
    written = parse_xml(content, str(path))
    # Published files that are named .urdf or .sdf often hold xacro too.
    if path.suffix.lower() != ".xacro" and not any(node.tag.startswith("xacro:") for node in written.iter()):
        unused = [f"the xacro argument {each!r} is unused: {path.name} is not a xacro file" for each in arguments]
        return written, content, unused
    content, warnings = _expand(path, packages, arguments)
    root = parse_xml(content, str(path), numbered=False)
    if root.tag == "sdf":
        _restore_lines(root, written)
    return root, content, warnings


def share_arguments(robot: ModelFiles, world: ModelFiles) -> tuple[ModelFiles, ModelFiles]:
    """For a robot and a world that were given the same arguments: warn of one only if neither uses it, and once."""
    of_robot, of_world = _unused_arguments(robot), _unused_arguments(world)
    kept = [each for each in robot.warnings if each not in of_robot or of_robot[each] in of_world.values()]
    others = [each for each in world.warnings if each not in of_world]
    return replace(robot, warnings=tuple(kept)), replace(world, warnings=tuple(others))


def _unused_arguments(files: ModelFiles) -> dict[str, str]:
    """A model's warnings of unused arguments, each with the argument's name."""
    found = {warning: re.match(r"(?:no|the) xacro argument '(.*?)'", warning) for warning in files.warnings}
    return {warning: match[1] for warning, match in found.items() if match}


def _restore_lines(expanded: Node, written: Node) -> None:
    """Give an element its line in the user's file, where it stands there just once and xacro did not change it."""

    def key(node: Node) -> tuple[object, ...]:
        return node.tag, (node.text or "").strip(), *sorted(node.attrib.items())

    lines: dict[tuple[object, ...], int | None] = {}
    for node in written.select(".//*"):
        lines[key(node)] = None if key(node) in lines else node.line
    for node in expanded.select(".//*"):
        node.line = lines.get(key(node))


def _expand(path: Path, packages: Packages, arguments: Mapping[str, str]) -> tuple[bytes, list[str]]:
    """Return the expanded text and the warnings. In the text, `package://NAME` replaces each package's folder."""
    xacro = import_extra("xacro", "urdf")
    substitutions = import_extra("xacro.substitution_args", "urdf")
    given = _Arguments(
        {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in arguments.items()}
    )
    expansion = _Expansion(xacro, packages, given)
    hooks = {"parse": expansion.parse, "handle_macro_call": expansion.call, "warning": expansion.warn}
    with (
        _LOCK,
        _replaced(vars(xacro), hooks),
        _replaced(vars(substitutions), {"_eval_find": expansion.find}),
        _replaced(substitutions._eval_dict, {"find": expansion.find}),
    ):
        try:
            text = xacro.process_file(os.path.abspath(path), mappings=given).documentElement.toxml()
        except InputError:
            raise
        except Exception as error:  # Expressions are Python, and may raise anything.
            file = xacro.filestack[-1] if xacro.filestack else path
            raise InputError(_explain(error, given.asked - set(arguments)), file=file) from error
    for name, folder in sorted(expansion.folders.items(), key=lambda item: -len(item[1])):
        pattern = rf"(?<![\w/.-])(file://)?{re.escape(escape(folder))}(?![\w.-])"
        text = re.sub(pattern, f"package://{name}".replace("\\", "/"), text)
    unused = [no_such("xacro argument", name, given.asked) for name in arguments if name not in given.asked]
    return text.encode(), expansion.warnings + unused


class _Arguments(dict[str, str]):
    """The xacro arguments. `asked` collects the names that the files declare or use."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class _Expansion:
    """The replacements for xacro's own functions during one expansion."""

    def __init__(self, xacro: ModuleType, packages: Packages, given: Mapping[str, str]) -> None:
        self.folders: dict[str, str] = {}
        self.warnings: list[str] = []
        self._xacro, self._packages, self._given = xacro, packages, given
        self._parse, self._call = xacro.parse, xacro.handle_macro_call
        self._count = 0

    def find(self, name: str) -> str:
        return self.folders.setdefault(name, str(self._packages.find(name) or _ABSENT + name))

    def warn(self, *words: object, **_: object) -> None:
        self.warnings.append("xacro: " + " ".join(map(str, words)))

    def call(self, *arguments: Any) -> Any:
        self._count_expansion()
        return self._call(*arguments)

    def parse(self, _: None, filename: str) -> Any:
        self._count_expansion()
        self._refuse_cycle()
        for folder in self.folders.values():
            if filename.startswith(f"{folder}/"):
                filename = str(as_installed(Path(folder), filename.removeprefix(f"{folder}/").lstrip("/")))
        if not os.path.isfile(filename):
            return self._parse(None, filename)
        content = read_file(Path(filename))
        parse_xml(content, filename)
        try:
            document = minidom.parseString(well_formed(content))
        except expat.ExpatError as error:
            remedy = 'declare it on the first element, as in xmlns:xacro="http://www.ros.org/wiki/xacro"'
            raise InputError(f"{expat.ErrorString(error.code)}; {remedy}", file=filename, line=error.lineno) from error
        self._apply_default_name(document.documentElement)
        return document

    def _apply_default_name(self, root: Any) -> None:
        """Fill in `name="$(arg X)"` on the root. xacro reads it before X's default, and would refuse it."""
        for declared in root.getElementsByTagName("xacro:arg"):
            name = declared.getAttribute("name")
            if root.getAttribute("name") == f"$(arg {name})" and declared.hasAttribute("default"):
                root.setAttribute("name", self._given.get(name, declared.getAttribute("default")))

    def _count_expansion(self) -> None:
        self._count += 1
        if self._count > MAX_EXPANSIONS:
            problem = f"more than {MAX_EXPANSIONS} macro calls and includes; look for a macro that calls itself"
            raise InputError(problem, file=self._xacro.filestack[0])

    def _refuse_cycle(self) -> None:
        # A file may include itself behind a condition, so only a chain that goes on repeating is a cycle.
        if len(self._xacro.filestack) <= MAX_INCLUDE_DEPTH:
            return
        chain = [os.path.realpath(each) for each in self._xacro.filestack]
        for end, file in enumerate(chain):
            if file in chain[:end]:
                names = " -> ".join(map(os.path.basename, chain[chain.index(file) : end + 1]))
                raise InputError(f"a cycle of includes: {names}; remove one", file=chain[end - 1])
        raise InputError(f"includes may be nested up to {MAX_INCLUDE_DEPTH} deep", file=chain[0])


def _explain(error: Exception, unset: set[str]) -> str:
    text = " ".join(str(error).split())
    if absent := re.search(rf"{_ABSENT}([^/\s']+)", text):
        return missing_package(absent[1])
    if isinstance(error, RecursionError) or "maximum recursion depth" in text:
        return "xacro never ends: a macro calls itself with nothing to stop it"
    if undefined := re.search(r"Undefined substitution argument (\S+)", text):
        return f"the xacro argument {undefined[1]!r} has no default; set it with {_HOW_TO_SET}"
    problem = f"xacro: {text or type(error).__name__}"
    if unset and "No such file" in text:
        return f"{problem}; with {_HOW_TO_SET} you can set {', '.join(sorted(unset))}"
    return problem


@contextmanager
def _replaced(namespace: dict[str, Any], replacements: Mapping[str, object]) -> Iterator[None]:
    originals = {name: namespace[name] for name in replacements}
    namespace.update(replacements)
    try:
        yield
    finally:
        namespace.update(originals)
