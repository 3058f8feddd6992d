"""Find ROS packages, and the files that a URDF names, with or without ROS installed."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from fibril_simulation.errors import InputError
from fibril_simulation.model.mjcf import stored_name
from fibril_simulation.model.xml_tree import parse_xml

MAX_FOLDERS_SEARCHED = 5000

_BUILD_FOLDERS = ("build", "install", "log", "node_modules")
_PACKAGE_URI = re.compile(r"(?:(?:package|model)://+|(?:file://)?\$\(find\s+)([^/)\s]+)\)?/+(.*)", re.IGNORECASE)


class Packages:
    """Finds the ROS packages that one model refers to."""

    def __init__(self, model: Path, given: Mapping[str, Path]) -> None:
        self._folder = Path(os.path.abspath(model)).parent
        self._found: dict[str, Path | None] = {}
        for name, folder in given.items():
            if not os.path.isdir(folder):
                raise InputError(f"no folder {folder}", key=f"packages.{name}")
            self._found[name] = Path(os.path.abspath(folder))

    def find(self, name: str) -> Path | None:
        """The package's folder. The order is: as given, around the model, the ament index, the source tree."""
        if name not in self._found:
            self._found[name] = next(self._candidates(name), None)
        return self._found[name]

    def locate(self, reference: str, mesh_folder: str = "") -> tuple[Path, str]:
        """Return the file that a URDF's `filename` means, and a name for it that is the same on every machine."""
        written = reference.strip().replace("\\", "/")
        if match := _PACKAGE_URI.fullmatch(written):
            root = self.find(match[1])
            if root is None:
                raise InputError(missing_package(match[1]))
            paths, label = [as_installed(root, match[2])], match[1]
        elif "://" in written and not written.startswith("file://"):
            raise InputError("it is not on this machine; download it, and name it by package:// or a path")
        else:
            root, label, written = self._folder, ".", written.removeprefix("file://")
            # A relative name starts at the URDF's folder, or often at its package's folder, one level up.
            paths = [root / mesh_folder / written, root.parent / written]
            if mesh_folder:
                paths.insert(1, root / mesh_folder / Path(written).name)
        for path in (*paths, Path(unquote(str(paths[0])))):
            if os.path.isfile(path):
                return path, stored_name(os.path.normpath(os.path.join(label, os.path.relpath(path, root))))
        raise InputError(f"no such file{_other_case(paths[0])}", file=paths[0])

    def _candidates(self, name: str) -> Iterator[Path]:
        around = [self._folder, *self._folder.parents]
        # The model's own package comes first, so that an edited checkout is not mixed with an installed copy.
        yield from (folder for folder in around if _package_name(folder) == name)
        for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
            if os.path.isfile(Path(prefix, "share/ament_index/resource_index/packages", name)):
                yield Path(prefix, "share", name)
        yield from (folder for folder in around if folder.name == name)
        trees = [folder for folder in around if folder.name == "src" or os.path.exists(folder / ".git")]
        trees += [folder.parent for folder in around if _package_name(folder)]
        for tree in sorted(set(trees), key=around.index):
            yield from (folder for folder in _packages_below(tree) if _package_name(folder) == name)
        yield from (folder / name for folder in around[:3] if os.path.isdir(folder / name))


def as_installed(package: Path, name: str) -> Path:
    """Find a file of a source package by its installed name. Many install `description/x` as `x`."""
    path = package / name
    if os.path.exists(path):
        return path
    moved = [each / name for each in package.glob("*/") if os.path.isfile(each / name)]
    return moved[0] if len(moved) == 1 else path


def missing_package(name: str) -> str:
    """The error message for a package that was not found."""
    return (
        f"no package {name!r} in the ament index or the model's source tree; "
        f"source its workspace, or give its folder in the Manifest: packages: {{{name}: FOLDER}} "
        f"(for init, --package {name}=FOLDER)"
    )


def _package_name(folder: Path) -> str | None:
    try:
        root = parse_xml((folder / "package.xml").read_bytes(), "package.xml")
    except (OSError, InputError):
        return None
    return root.findtext("name", "").strip() or None


def _packages_below(tree: Path) -> Iterator[Path]:
    """The package folders below `tree`, nearest first. As in colcon, packages do not nest."""
    queue = deque([tree])
    for _ in range(MAX_FOLDERS_SEARCHED):
        if not queue:
            return
        folder = queue.popleft()
        if folder != tree and os.path.isfile(folder / "package.xml"):
            yield folder
        elif not os.path.exists(folder / "COLCON_IGNORE"):
            names = next(os.walk(folder), ("", [], []))[1]
            queue.extend(folder / name for name in sorted(names) if name[0] != "." and name not in _BUILD_FOLDERS)


def _other_case(path: Path) -> str:
    names = next(os.walk(path.parent), ("", [], []))[2]
    return next((f"; did you mean {name!r}?" for name in names if name.lower() == path.name.lower()), "")
