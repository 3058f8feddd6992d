"""Finding a policy's source files, and importing them anew for each run."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.outputs import user_path

MAX_BYTES = 256 * 2**20
"""Of a policy's own modules and the files that it names, together."""


@dataclass(frozen=True)
class PolicyCode:
    """The factory `module:name`, with a copy of its own files, so that it can be sent to another machine."""

    module: str
    name: str
    folder: Path
    """Where imports look first."""
    files: Mapping[str, bytes]
    """By their paths in `folder`: the modules there that the policy imports, and the files that it names."""

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def paths(self) -> list[Path]:
        """Where its files were read."""
        return [self.folder / name for name in self.files]

    @contextmanager
    def importable(self) -> Iterator[Path]:
        """Put the files on the import path, and yield their folder.

        Leaving forgets their modules, so that no global variable carries over to the next run.
        """
        with ExitStack() as stack:
            folder = self.folder
            if not folder.is_dir() or any(_read(folder / name) != data for name, data in self.files.items()):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fibril-policy-")))
                for name, data in self.files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(data)
            known_modules = set(sys.modules)
            own_packages = {self.module.partition(".")[0]}
            own_packages.update(Path(name).parts[0].removesuffix(".py") for name in self.files)
            # Python would take its cached bytecode for a file that was edited within a second and kept its size.
            writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            sys.path.insert(0, str(folder))
            importlib.invalidate_caches()
            try:
                yield folder
            finally:
                sys.dont_write_bytecode = writes_no_bytecode
                sys.path.remove(str(folder))
                for name in sys.modules.keys() - known_modules:
                    file = getattr(sys.modules[name], "__file__", None) or ".py"
                    if name.partition(".")[0] in own_packages and file.endswith(".py"):
                        del sys.modules[name]

    def factory(self) -> Callable[[int], Any]:
        """Import the module, which runs the user's code. Call it inside `importable`."""
        found: Any = importlib.import_module(self.module)
        for part in self.name.split("."):
            found = getattr(found, part)
        return found  # type: ignore[no-any-return]


def find_policy(factory: str, folder: Path, data_files: Iterable[str] = ()) -> PolicyCode:
    """Look for `MODULE:FACTORY` or `FILE.py:FACTORY` in `folder`, then among installed modules. No code is run."""
    module, _, name = (part.strip() for part in factory.rpartition(":"))
    folder = folder.absolute()
    data_paths = [folder / user_path(each) for each in data_files]
    if module.endswith(".py"):
        file = folder / user_path(module)
        if not file.is_file():
            raise InputError(f"there is no file {file}")
        folder, module = file.parent, file.stem
    if not all(re.fullmatch(r"[\w-]+", part) for part in (*module.split("."), *name.split("."))):
        raise InputError(f"{factory!r} is not MODULE:FACTORY, such as my_policy:make")

    own_file = _module_file(folder, module)
    if own_file is None:
        _require_installed(module, folder)
    else:
        _require_name(own_file, name)
    paths = list(_own_modules(folder, module))
    for path in data_paths:
        if not path.is_file() or not path.is_relative_to(folder) or ".." in path.relative_to(folder).parts:
            raise InputError(f"{path} is not a file in {folder} or below it; correct `files`")
    paths += data_paths
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise InputError(f"the policy's files are over {MAX_BYTES >> 20} MiB; leave the large ones out of `files`")
    return PolicyCode(module, name, folder, {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _module_file(folder: Path, module: str) -> Path | None:
    base = folder.joinpath(*module.split("."))
    return next((path for path in (base / "__init__.py", Path(f"{base}.py")) if path.is_file()), None)


def _require_installed(module: str, folder: Path) -> None:
    package = module.partition(".")[0]
    if package in sys.modules or PathFinder.find_spec(package, [str(folder)]) or importlib.util.find_spec(package):
        return
    raise InputError(no_such("module", module, [path.stem for path in folder.glob("*.py")], where=str(folder)))


def _syntax_tree(file: Path) -> ast.Module | None:
    """None if it cannot be parsed. The run's import then reports why."""
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return None


def _require_name(file: Path, name: str) -> None:
    """Refuse a factory whose name is nowhere in its module's source."""
    tree, source = _syntax_tree(file), file.read_bytes()
    first_part = name.partition(".")[0]
    if tree is None or re.search(rb"\b%b\b|import\s+\*|__getattr__" % re.escape(first_part.encode()), source):
        return
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    raise InputError(no_such("function", first_part, defined, where=str(file)))


def _own_modules(folder: Path, module: str) -> Iterator[Path]:
    """The files in `folder` that importing `module` can reach, also by an import inside a function."""
    waiting, visited = [module], {""}
    while waiting:
        name = waiting.pop()
        if name in visited:
            continue
        visited.add(name)
        waiting.append(name.rpartition(".")[0])
        file = _module_file(folder, name)
        if file is not None:
            yield file
            waiting += _imported_names(file, file.parent.relative_to(folder).parts)


def _imported_names(file: Path, package: tuple[str, ...]) -> Iterator[str]:
    tree = _syntax_tree(file)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                yield ".".join(part for part in (*above, node.module, alias.name) if part)
