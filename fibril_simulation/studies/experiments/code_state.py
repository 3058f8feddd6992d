"""Telling whether the user's code has changed since a study began, so that no stale result is reused.

Nobody can know which files a command will read. So this errs towards "changed": it looks at every file beside the
study, and at every file in each place from which Python or ROS loads code.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from fibril_simulation.provenance import digest
from fibril_simulation.run.policy.calling import Policy
from fibril_simulation.studies.stack.process import Stack

MAX_FILES = 200_000
_MAX_HASHED_FILES = 5000
_MAX_HASHED_BYTES = 2**20
_SKIPPED_SUFFIXES = (".log", ".mcap", ".pyc", ".h", ".hpp", "junit.xml")
_SKIPPED_FOLDERS = ("__pycache__", "log", "node_modules")
_RESULTS = ("journal.jsonl", "resume.json", "results.csv", "summary.json", "summary.png", "traces", "logs", "reports")
_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".launch", ".xml", ".yaml", ".yml")
_SEARCH_PATHS = ("PYTHONPATH", "AMENT_PREFIX_PATH", "COLCON_PREFIX_PATH")
_TOO_MANY = f"one of over {MAX_FILES:,} files"

CodeState = Mapping[str, str]
"""A signature of each file, by its path."""


def code_state(study_folder: Path, policy: Policy | None, stack: Stack | None) -> CodeState:
    """The state of the files that the policy or the stack may use. It is empty if there is neither."""
    if policy is None and stack is None:
        return {}
    roots = [study_folder, *_import_roots()]
    if policy is not None:
        roots += _policy_roots(policy)
    if stack is not None:
        roots += _command_roots(stack)
    state = {folder: _signature(Path(folder), hashed=False) for folder in _site_folders()}
    visited: set[str] = set()
    for root in roots:
        for path in _files_in(root.absolute(), visited):
            if len(state) >= MAX_FILES:
                return {_TOO_MANY: "unknown"}
            if str(path) not in state:
                state[str(path)] = _signature(path, hashed=root == study_folder and len(state) < _MAX_HASHED_FILES)
    return state


def changed_file(state: CodeState) -> str | None:
    """A file that differs now. A new file is no change, since one that was there must be edited to use it."""
    for path, signature in state.items():
        if _signature(Path(path), hashed=signature.startswith("sha256 ")) != signature:
            return path
    return None


def _signature(path: Path, *, hashed: bool) -> str:
    try:
        status = path.stat()
        if path.is_dir():
            installed = {each.name: each.stat().st_mtime_ns for each in sorted(path.glob("*-info"))}
            return f"packages {digest(installed)}"
        if hashed and status.st_size <= _MAX_HASHED_BYTES:
            return f"sha256 {hashlib.sha256(path.read_bytes()).hexdigest()}"
    except OSError:
        return "unreadable"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _site_folders() -> list[str]:
    return [*site.getsitepackages(), site.getusersitepackages()]


def _import_roots() -> list[Path]:
    """Workspaces, and other folders on Python's path that are not Python's own."""
    own = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"), *_site_folders())
    folders = [each for each in sys.path if not each.startswith(own)]
    for variable in _SEARCH_PATHS:
        folders += os.environ.get(variable, "").split(os.pathsep)
    return [Path(each) for each in folders if each]


def _policy_roots(policy: Policy) -> list[Path]:
    if policy.code.files:
        return [policy.code.folder, *(policy.code.folder / name for name in policy.code.files)]
    with suppress(ImportError, ValueError):
        if spec := find_spec(policy.code.module.partition(".")[0]):
            return [Path(each) for each in spec.submodule_search_locations or [spec.origin or ""] if each]
    return []


def _command_roots(stack: Stack) -> Iterator[Path]:
    """The files and folders that the command names. A script may use the files beside it."""
    command = stack.settings.command
    words = command if isinstance(command, tuple) else ()
    line = command if isinstance(command, str) else " ".join(command)
    quoted = [single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", line)]
    for word in (*words, *quoted, *re.split(r"[\s'\";&|=:()]+", line)):
        path = stack.folder / os.path.expandvars(os.path.expanduser(word))
        if os.path.exists(path) and path != Path("/") and not path.is_relative_to("/dev"):
            yield path.parent if path.suffix in _SCRIPT_SUFFIXES else path
        elif program := shutil.which(word):
            yield Path(program)


def _files_in(root: Path, visited: set[str]) -> Iterator[Path]:
    """The files at or below `root`, but for hidden ones and for what runs write."""
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in visited or ("pyvenv.cfg" in names and folder != str(root)):
            folders.clear()
            continue
        visited.add(real_folder)
        skipped = (*_SKIPPED_FOLDERS, *_RESULTS) if "journal.jsonl" in names else _SKIPPED_FOLDERS
        folders[:] = [each for each in folders if not each.startswith(".") and each not in skipped]
        for name in names:
            path = Path(folder, name)
            if (name.startswith(".") and name != ".env") or name.endswith(_SKIPPED_SUFFIXES) or name in skipped:
                continue
            if os.path.isfile(path) and not _is_our_output(path):
                yield path


def _is_our_output(path: Path) -> bool:
    """Whether it is empty, as a log or a marker is at first, or this command's output is sent to it."""
    with suppress(OSError):
        status = path.stat()
        if status.st_size == 0 and path.suffix not in _SCRIPT_SUFFIXES:
            return True
        return any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))
    return False
