"""Finds the examples that ship with the package, which users name as `example:rover`."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from fibril_simulation.errors import InputError, no_such

_PREFIX = "example:"
_MANIFEST = "simulation.yaml"


def example_folder() -> Path:
    """The folder that holds `config/` and `models/`: the checkout, or else `share/fibril_simulation` of the install."""
    parents = Path(__file__).resolve().parents[1:]
    if (parents[0] / "package.xml").is_file():
        return parents[0]
    # Not sys.prefix: colcon, `pip --user` and `pip --target` each install outside the interpreter's prefix.
    for prefix in parents:
        if (shared := prefix / "share" / "fibril_simulation").is_dir():
            return shared
    raise InputError(f"the examples are missing: no share/fibril_simulation above {parents[0]}; reinstall the package")


def example_names() -> list[str]:
    """Every NAME for which `example:NAME` is a Manifest, sorted."""
    return sorted(path.parent.name for path in (example_folder() / "config").glob(f"*/{_MANIFEST}"))


def resolve_manifest(path: str | Path) -> Path:
    """Map `example:NAME` to that example's Manifest and `example:NAME/FILE` to its file. Leave any other path as is."""
    if not str(path).startswith(_PREFIX):
        return Path(path)
    name, _, rest = str(path).removeprefix(_PREFIX).partition("/")
    config = example_folder() / "config"
    if name not in {folder.name for folder in config.glob("*/")}:
        raise InputError(no_such("example", name, example_names()))
    files = {file.relative_to(config / name).as_posix(): file for file in (config / name).rglob("*") if file.is_file()}
    wanted = PurePosixPath(rest or _MANIFEST).as_posix()
    if wanted not in files:
        raise InputError(no_such("file", wanted, files, where=f"{_PREFIX}{name}"))
    return files[wanted]
