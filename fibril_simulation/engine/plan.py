"""The Plan: everything that is constant in a run."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import mujoco

from fibril_simulation.components.api.driver import Endpoint
from fibril_simulation.components.api.episode_state import EpisodeState, InputPort, RandomStreams
from fibril_simulation.components.api.registry import extension_of
from fibril_simulation.engine.component_specs import ComponentSpecs, read_component_specs
from fibril_simulation.engine.episode import Episode
from fibril_simulation.engine.inputs import CheckedInput, frozen_input
from fibril_simulation.engine.modelling import CompiledScene, compile_scene
from fibril_simulation.engine.targets import resolve_endpoints
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.layout import Layout
from fibril_simulation.manifest.document import within
from fibril_simulation.manifest.manifest import Manifest
from fibril_simulation.manifest.parameters import apply_parameter, changes_a_run
from fibril_simulation.model.hashes import compiled_model_hash
from fibril_simulation.model.messages import route_warnings
from fibril_simulation.provenance import Provenance, digest
from fibril_simulation.record import Record
from fibril_simulation.trace.header import TraceHeader


@dataclass(frozen=True, eq=False)
class Plan:
    """A compiled Manifest: the model, the components' settings, the names of all signals, and the provenance.

    Any thread may read it, and any number of Instances may share it. Nothing may write to its model.
    """

    manifest: Manifest
    component_specs: ComponentSpecs
    scene: CompiledScene
    layout: Layout
    provenance: Provenance
    inputs: Mapping[str, InputPort]
    """The port of each input ID. Use them to check values; only an Instance may commit one."""
    driven: Mapping[str, str]
    """The controller of each endpoint that has one."""
    warnings: tuple[str, ...]

    @property
    def model(self) -> mujoco.MjModel:
        return self.scene.model

    @property
    def timestep(self) -> float:
        return self.layout.timestep

    def with_seed(self, seed: int) -> Plan:
        """The same Plan with another episode seed."""
        if isinstance(seed, bool) or not isinstance(seed, int) or not 0 <= seed < 2**63:
            raise InputError(f"should be a whole number from 0 to 2**63 - 1, not {seed!r}", key="seed")
        return replace(self, provenance=replace(self.provenance, episode_seed=seed))

    def port(self, input_id: str) -> InputPort:
        """The port of an input. Raises InputError if this run has no such input."""
        if input_id in self.inputs:
            return self.inputs[input_id]
        controller = self.driven.get(str(input_id).removesuffix("/command"))
        if controller:
            raise InputError(f"no input {input_id!r}, since {controller} drives it; use {controller}/command")
        raise InputError(no_such("input", str(input_id), self.layout.inputs))

    def parse(self, external: ExternalInput) -> Any:
        """The value of an input as its component takes it. Raises InputError for a bad input."""
        return self.check(external).parsed

    def check(self, external: ExternalInput) -> CheckedInput:
        """Freeze and parse an input, unless this Plan has done so already. Raises InputError for a bad input."""
        port = self.port(external.id)
        if isinstance(external, CheckedInput) and external.port is port:
            return external
        checked = CheckedInput._make(frozen_input(external))
        checked.port = port
        try:
            checked.parsed = port.parse(checked.value)
        except InputError:
            # Entering `within` only on failure keeps a good input quick.
            with within(external.id):
                raise
        return checked

    def endpoints(self) -> list[Endpoint[Any]]:
        """What each actuator endpoint acts on."""
        state = EpisodeState(self.model, self.scene.data, RandomStreams(0), {}, 0)
        return resolve_endpoints(self.component_specs.actuators, state)

    def trace_header(self) -> TraceHeader:
        """What a trace of this Plan holds before its first frame."""
        document = self.manifest.document
        for key, value in self.manifest.parameters.values.items():
            if not changes_a_run(key):
                document = apply_parameter(document, key, value)
        # A trace must not choose where a later run writes, so the `trace` section is left out.
        embedded = {key: value for key, value in document.items() if key != "trace"}
        return TraceHeader(self.layout, self.provenance, embedded, self.manifest.models)

    def __repr__(self) -> str:
        return f"Plan(manifest_hash={self.provenance.manifest_hash[:12]!r}, seed={self.provenance.episode_seed})"


def compile_plan(manifest: Manifest, *, seed: int | None = None) -> Plan:
    """Compile the model and resolve every name, or raise InputError. `seed` replaces the Manifest's."""
    plan = _compile(manifest, names_renderer=True)
    return plan if seed is None else plan.with_seed(seed)


def compile_to_inspect(manifest: Manifest) -> Plan:
    """Compile a Plan that will not be run. Its provenance names no renderer, so even a camera needs no OpenGL."""
    return _compile(manifest, names_renderer=False)


def _compile(manifest: Manifest, names_renderer: bool) -> Plan:
    route_warnings()
    component_specs = read_component_specs(manifest)
    scene = compile_scene(manifest, component_specs)
    # Components check their settings and name their fields while they are built, so build one Episode as a trial.
    services: dict[str, Any] = {}
    try:
        with manifest.places.blaming():
            trial = Episode(scene, component_specs, RandomStreams(0), services, 0)
        renderer = services["renderer"].name if names_renderer and "renderer" in services else ""
    finally:
        close_services(services)
    state = trial.state
    warnings = (*scene.warnings, *(manifest.places.worded(key, problem) for key, problem in state.warnings))
    provenance = _provenance(manifest, component_specs, scene, renderer)
    plan = Plan(
        manifest,
        component_specs,
        scene,
        trial.layout(),
        provenance,
        state.inputs,
        state.driven,
        warnings,
    )
    lockstep = manifest.settings.lockstep
    if lockstep:
        with manifest.places.blaming("lockstep.input"):
            for input_id in lockstep.inputs:
                plan.port(input_id)
    return plan


def close_services(services: dict[str, Any]) -> None:
    """Close and forget what components share across resets, such as the renderer."""
    while services:
        _, service = services.popitem()
        service.close()


def _provenance(manifest: Manifest, component_specs: ComponentSpecs, scene: CompiledScene, renderer: str) -> Provenance:
    model_keys = {robot.prefix: robot.settings.model for robot in manifest.parts}
    model_keys["world:"] = manifest.settings.world
    model_keys |= {f"objects.{name}:": each.model for name, each in manifest.settings.objects.items()}
    models = {role: manifest.models[key] for role, key in model_keys.items() if key}
    parameters = Record({key: value for key, value in manifest.parameters.values.items() if changes_a_run(key)})
    extensions = {
        f"{each.settings.section}.{each.settings.type}": extension_of(each.settings) for each in component_specs
    }
    return Provenance(
        model_hash=digest({role: model.digest() for role, model in models.items()}),
        compiled_model_hash=compiled_model_hash(scene.model),
        manifest_hash=digest(manifest.hashed_settings),
        parameter_set_hash=digest(parameters),
        asset_hashes=Record(
            {role + name: each for role, model in models.items() for name, each in model.asset_hashes().items()}
        ),
        mujoco_version=mujoco.__version__,
        extensions=Record({name: package for name, package in extensions.items() if package}),
        episode_seed=manifest.settings.seed,
        profile=manifest.profile,
        settings=manifest.hashed_settings,
        parameters=parameters,
        package_version=version("fibril_simulation"),
        platform=f"{platform.system()} {platform.machine()}",
        renderer=renderer,
        model_rules=manifest.model_rules,
    )
