"""Loading a Manifest from disk: merge its profile, inline its placed robots, and read its models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.examples import resolve_manifest
from fibril_simulation.manifest.document import SourceLocations, merge, read_document
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.sections import ManifestSettings, Robot
from fibril_simulation.model.expansion import share_arguments
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.reading import is_model_file, read_model, read_object, read_world
from fibril_simulation.outputs import noting_inputs, user_path
from fibril_simulation.record import Record, freeze

MAX_ROBOTS = 200
_LOADING_KEYS = ("packages", "xacro_args", "profiles", "manifest", "profile")
_COMPONENT_SECTIONS = ("actuators", "devices", "controllers", "domains", "ros")
_TOP_LEVEL_KEYS = ("world", "objects", "physics", "seed", "trace", "lockstep")


def load_manifest(
    path: str | Path, *, profile: str | None = None, parameters: ParameterSet | Mapping[str, Any] | None = None
) -> Manifest:
    """Read a Manifest, a bare model, or a shipped example such as `example:rover`."""
    loader = _Loader()
    with noting_inputs() as read:
        document, places = loader.load(resolve_manifest(path), profile, ())
    # A placed Manifest's world may go unused, and a trace should not hold it then.
    models = {key: loader.models[key] for key in _model_keys(document)}
    manifest = Manifest(freeze(document), models, profile or "", origins=places, input_files=frozenset(read))
    manifest = manifest.with_parameters(parameters or {})
    _ = manifest.settings  # Validate now, so that a wrong parameter is refused here.
    return manifest


class _Loader:
    """Loads one Manifest and those that it places, and collects their models."""

    def __init__(self) -> None:
        self.models: dict[str, ModelFiles] = {}
        self._robot_count = 0

    def load(self, path: Path, profile: str | None, chain: tuple[Path, ...]) -> tuple[dict[str, Any], SourceLocations]:
        """The document of one file. `chain` holds the Manifests that include it, to detect a cycle."""
        if is_model_file(path):
            # Drafting is many modules, and a Manifest that is written needs none of them.
            from fibril_simulation.manifest.drafting.inferring import infer_document

            files = read_model(path)
            _with_profile(Record(), SourceLocations({"": (str(path), None)}), profile)
            return {"model": self._add_model(files), **infer_document(files)}, SourceLocations({"": (str(path), None)})
        data, places = _with_profile(*read_document(path, "Manifest"), profile)
        with places.blaming():
            settings = ManifestSettings.parse(_without_overrides(data))
        document, places = self._inline(data, settings, places, path.parent, (*chain, path.resolve()))
        if settings.world:
            document["world"] = self._read_world(settings, document.get("model"), places, path.parent)
        if settings.objects:
            document["objects"] = self._read_objects(data["objects"], settings, places, path.parent)
        if settings.trace.path:
            document["trace"] = {**data["trace"], "path": str(path.parent / user_path(settings.trace.path))}
        return document, places

    def _inline(
        self, data: Mapping[str, Any], settings: Robot, places: SourceLocations, folder: Path, chain: tuple[Path, ...]
    ) -> tuple[dict[str, Any], SourceLocations]:
        """One robot's document, with its model read and the Manifests of its `robots` inlined."""
        document = {key: value for key, value in data.items() if key not in _LOADING_KEYS}
        if settings.model:
            document["model"] = self._read_model(folder / settings.model, places, settings, folder)
        robots = {}
        for name, robot in settings.robots.items():
            key = f"robots.{name}"
            own_places = SourceLocations({"": places.find(key) or ("", None)}) | places.under(key)
            own, own_places = self._inline(data["robots"][name], robot, own_places, folder, chain)
            with places.blaming(key):
                placed, placed_places = self._load_placed(robot.manifest, robot.profile, folder, chain)
            # A run has one world, with its objects, and one physics.
            # Where the Manifest gives none, the first robot's are used.
            if not settings.model and not document.get("world") and ("world" in placed or "objects" in placed):
                document = {key: placed[key] for key in ("world", "objects") if key in placed} | _given(document)
            if placed.get("physics"):
                document["physics"] = merge(placed["physics"], document.get("physics") or {})
            robots[name] = merge({k: v for k, v in placed.items() if k not in _TOP_LEVEL_KEYS}, own)
            places = places | (placed_places | own_places).moved_to(key)
        if robots:
            document["robots"] = robots
        return document, places

    def _load_placed(
        self, name: str | None, profile: str | None, folder: Path, chain: tuple[Path, ...]
    ) -> tuple[dict[str, Any], SourceLocations]:
        self._robot_count += 1
        if self._robot_count > MAX_ROBOTS:
            raise InputError(f"a run may hold {MAX_ROBOTS} robots at most")
        if name is None:
            return {}, SourceLocations()
        path = folder / resolve_manifest(name)
        if path.resolve() in chain:
            names = " -> ".join(each.name for each in (*chain[chain.index(path.resolve()) :], path))
            raise InputError(f"a cycle of includes: {names}; remove one", key="manifest")
        _require_file(path, "manifest")
        return self.load(path, profile, chain)

    def _read_model(self, path: Path, places: SourceLocations, settings: Robot, folder: Path) -> str:
        with places.blaming():
            _require_file(path, "model")
        return self._add_model(read_model(path, packages=_packages(settings, folder), arguments=_arguments(settings)))

    def _read_world(self, settings: ManifestSettings, model: str | None, places: SourceLocations, folder: Path) -> str:
        path = folder / user_path(settings.world or "")
        with places.blaming():
            _require_file(path, "world")
        world = read_world(path, packages=_packages(settings, folder), arguments=_arguments(settings))
        if model:
            self.models[model], world = share_arguments(self.models[model], world)
        return self._add_model(world)

    def _read_objects(
        self, written: Mapping[str, Any], settings: ManifestSettings, places: SourceLocations, folder: Path
    ) -> dict[str, Any]:
        objects = dict(written)
        for name, each in settings.objects.items():
            if each.model is None:
                continue
            path = folder / user_path(each.model)
            with places.blaming(f"objects.{name}"):
                if not path.is_dir():
                    _require_file(path, "model")
                files = read_object(path, packages=_packages(settings, folder), scale=each.scale)
            objects[name] = {**written[name], "model": self._add_model(files)}
        return objects

    def _add_model(self, files: ModelFiles) -> str:
        """Store a model and return its key, which is its file name. Copies of one model share a key."""
        key = files.main
        while key in self.models and self.models[key].files != files.files:
            key = f"{len(self.models)}-{key}"
        self.models[key] = files
        return key


def _model_keys(document: Mapping[str, Any]) -> Iterator[str]:
    """The keys of the models that a document uses."""
    yield from (document[key] for key in ("model", "world") if document.get(key))
    for section in ("robots", "objects"):
        for entry in (document.get(section) or {}).values():
            yield from _model_keys(entry)


def _given(document: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if value is not None}


def _packages(settings: Robot, folder: Path) -> dict[str, Path]:
    return {name: folder / each for name, each in settings.packages.items()}


def _arguments(settings: Robot) -> dict[str, str]:
    return {name: _xacro_text(value) for name, value in settings.xacro_args.items()}


def _xacro_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _without_overrides(data: Mapping[str, Any]) -> dict[str, Any]:
    """The document without its overrides of placed robots' components, which can be validated only when merged."""
    if not isinstance(robots := data.get("robots"), Mapping):
        return dict(data)
    whole = {
        name: {key: value for key, value in _without_overrides(robot).items() if key not in _COMPONENT_SECTIONS}
        for name, robot in robots.items()
        if isinstance(robot, Mapping)
    }
    return {**data, "robots": {**robots, **whole}}


def _require_file(path: Path, key: str) -> None:
    if not path.is_file():
        beside = [each.name for each in path.parent.glob("*")] if path.parent.is_dir() else []
        raise InputError(no_such("file", path.name, beside, where=str(path.parent)), key=key)


def _with_profile(data: Record, places: SourceLocations, profile: str | None) -> tuple[Record, SourceLocations]:
    """The document with the named profile merged over it."""
    if not profile:
        return data, places
    profiles = data.get("profiles")
    known = profiles if isinstance(profiles, Mapping) else {}
    with places.blaming("profiles"):
        if profile not in known:
            raise InputError(no_such("profile", profile, known))
        if not isinstance(known[profile], Mapping | None):
            raise InputError("should be a mapping of Manifest keys", key=profile)
    return merge(data, known[profile] or {}), places | places.under(f"profiles.{profile}")
