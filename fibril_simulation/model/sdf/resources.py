"""Find the models and files that SDF names by URI, where Gazebo would find them. Nothing is downloaded."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from fibril_simulation.model.files import in_any_case, read_file
from fibril_simulation.model.packages import Packages, as_installed
from fibril_simulation.model.sdf.values import text
from fibril_simulation.model.xml_tree import Node, parse_xml

PATH_VARIABLES = (
    *("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "GAZEBO_RESOURCE_PATH"),
    *("SDF_PATH", "GZ_FILE_PATH", "IGN_FILE_PATH"),
)

_FUEL_URL = re.compile(
    r"https?://(?P<host>[^/]+)/(?:[\d.]+/)?(?P<owner>[^/]+)/models/(?P<name>[^/]+)"
    r"(?:/(?P<version>\d+|tip))?(?:/files/(?P<file>.+?))?/*",
    re.IGNORECASE,
)
# One server, under the names that it has had.
_FUEL_HOSTS = ("fuel.gazebosim.org", "fuel.ignitionrobotics.org")
_FOLDERS_UP = 4


class Resources:
    """The places where one world's URIs are looked for."""

    def __init__(self, main: Path, packages: Packages) -> None:
        self._main, self._packages = main, packages
        listed = [each for name in PATH_VARIABLES for each in os.environ.get(name, "").split(os.pathsep)]
        self._listed = [Path(os.path.expanduser(each.removeprefix("file://"))) for each in listed if each]
        self._found: dict[tuple[str, str], Path | None] = {}

    def find(self, uri: str, file: str) -> Path | None:
        """The file or folder that a URI means, when it is written in `file`."""
        if (uri, file) not in self._found:
            written = uri.replace("\\", "/")
            exact = filter(os.path.exists, self._candidates(written, Path(file)))
            in_other_case = filter(None, map(in_any_case, self._candidates(written, Path(file))))
            self._found[uri, file] = next(exact, None) or next(in_other_case, None)
        return self._found[uri, file]

    def require(self, node: Node, path: str, what: str) -> Path:
        """What the URI in the element at `path` means. `what` is a word such as "mesh", for the error."""
        element, uri = node.first(path), text(node, path)
        if element is None or not uri:
            raise node.error(f"<{node.tag}> needs a <{path}>")
        found = self.find(uri, node.file)
        if found is None:
            raise element.error(_not_found(uri, what))
        return found

    def _candidates(self, uri: str, file: Path) -> Iterator[Path]:
        if fuel := _FUEL_URL.fullmatch(uri):
            yield from (folder / unquote(fuel["file"] or "") for folder in _fuel_folders(fuel))
            uri = f"model://{unquote(fuel['name'])}/{unquote(fuel['file'] or '')}"
        scheme, _, name = uri.rpartition("://")
        if scheme not in ("", "file", "model", "package"):
            return
        if os.path.isabs(name) and scheme in ("", "file"):
            yield Path(name)
            return
        name, folder = name.strip("/"), Path(os.path.abspath(file)).parent
        first, _, rest = name.partition("/")
        if scheme in ("", "file"):
            yield folder / name
        if scheme != "package":
            yield from (each / name for each in self._listed)
            yield from (each / name for each in self._folders_around(folder))
        if scheme in ("model", "package") and first and (package := self._packages.find(first)):
            yield as_installed(package, rest) if rest else package
        if scheme == "package":
            yield from (each / name for each in self._listed)
        if scheme == "model" and rest and in_any_case(folder / "model.config"):
            # A model names its own files, but its folder was renamed or lies in the Fuel cache.
            yield folder / rest

    def _folders_around(self, folder: Path) -> Iterator[Path]:
        """The folders that a launch file would put on the resource path."""
        for start in (folder, Path(os.path.abspath(self._main)).parent):
            for each in (start, *start.parents)[:_FOLDERS_UP]:
                yield each / "models"
                yield each
        yield Path(os.path.expanduser("~/.gazebo/models"))
        yield Path(os.path.abspath("."))


def model_file(found: Path, include: Node) -> Path:
    """The SDF file of an included model: the highest version that its `model.config` lists."""
    if not found.is_dir():
        return found
    config = in_any_case(found / "model.config")
    if config is None:
        if plain := in_any_case(found / "model.sdf"):
            return plain
        raise include.error(f"{found} has neither a model.config nor a model.sdf")
    root = parse_xml(read_file(config), str(config))
    listed = [each for each in root.select("sdf") if text(each, ".")]
    if not listed:
        raise root.error('it names no SDF file; add a line such as <sdf version="1.9">model.sdf</sdf>')
    newest = max(listed, key=version_of)
    path = in_any_case(found / text(newest, "."))
    if path is None:
        raise newest.error(f"no file {text(newest, '.')!r} in {found}")
    return path


def version_of(node: Node) -> tuple[int, ...]:
    """The `version` attribute as numbers, so that 1.10 is above 1.9."""
    return tuple(int(each) for each in re.findall(r"\d{1,9}", node.get("version", "")))


def _fuel_caches() -> list[Path]:
    given = [os.environ.get(name) for name in ("GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH")]
    return [Path(os.path.expanduser(each)) for each in (*given, "~/.gz/fuel", "~/.ignition/fuel") if each]


def _fuel_folders(url: re.Match[str]) -> Iterator[Path]:
    """The cached versions of a Fuel model, highest first. A URL that names a version gets only that one."""
    host = url["host"].lower()
    hosts = (host, *_FUEL_HOSTS) if host in _FUEL_HOSTS else (host,)
    names = dict.fromkeys([unquote(url["name"]), url["name"], url["name"].replace(" ", "%20")])
    for cache in _fuel_caches():
        for model in (cache / each / url["owner"] / "models" / name for each in hosts for name in names):
            folder = in_any_case(model)
            versions = [each for each in folder.glob("*") if each.name.isdecimal()] if folder else []
            for each in sorted(versions, key=lambda version: -int(version.name)):
                if url["version"] in (None, "tip", each.name):
                    yield each


def _not_found(uri: str, what: str) -> str:
    if fuel := _FUEL_URL.fullmatch(uri):
        name, version = unquote(fuel["name"]), (fuel["version"] or "tip").replace("tip", "1")
        folder = _fuel_caches()[0] / f"{fuel['host']}/{fuel['owner']}/models/{name}/{version}".lower()
        return (
            f"the Fuel {what} {uri!r} is not on this machine, and nothing is downloaded; "
            f"run `gz fuel download -u '{uri.partition('/files/')[0]}'`, or unpack the model {name!r} in {folder}"
        )
    if uri.startswith(("http://", "https://")):
        return f"the {what} {uri!r} is not on this machine, and nothing is downloaded; name a copy of it by its path"
    first = uri.rpartition("://")[2].partition("/")[0]
    if uri.startswith(("model://", "package://")):
        return f"no {what} {uri!r}; check the name, or add the folder that holds {first!r} to GZ_SIM_RESOURCE_PATH"
    return f"no {what} {uri!r}; a relative path starts at this file's folder or at one in GZ_SIM_RESOURCE_PATH"
