"""The services `spawn_entity`, `delete_entity` and `get_spawnables`, which act on the Manifest's `objects`."""

from __future__ import annotations

import math
import re
import threading
from typing import Any

from simulation_interfaces import srv
from simulation_interfaces.msg import Spawnable

from fibril_simulation.engine.objects import SceneObject
from fibril_simulation.errors import InputError, no_such
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.model.parking import MAX_COORDINATE, is_absent
from fibril_simulation.model.poses import Pose
from fibril_simulation.ros.entities import EntityServices
from fibril_simulation.ros.posed_model import PosedModel
from fibril_simulation.ros.services import Services
from fibril_simulation.ros.standard_results import FEATURE_UNSUPPORTED, Refusal, offer_with_result
from fibril_simulation.ros_messages.transforms import WORLD

_NAME_NOT_UNIQUE, _NAME_INVALID, _NO_RESOURCE, _NAMESPACE_INVALID = 101, 102, 104, 105
_MISSING_ASSETS, _INVALID_POSE = 107, 109
_VALID_NAME = re.compile(r"[^\s.:\[\]#]{1,200}")


class SpawningServices:
    """A spawnable's URI is its key under `objects`. Each request becomes a recorded input."""

    def __init__(self, services: Services, host: SimulationHost, entities: EntityServices) -> None:
        self._host, self._entities = host, entities
        self._objects = host.plan.scene.objects
        # Two requests must not choose the same absent copy.
        self._lock = threading.Lock()
        offer_with_result(services, srv.GetSpawnables, "get_spawnables", self._get_spawnables)
        offer_with_result(services, srv.SpawnEntity, "spawn_entity", self._spawn)
        offer_with_result(services, srv.DeleteEntity, "delete_entity", self._delete)

    def delete_spawned(self) -> None:
        """Delete every spawnable object that is present, and leave all else as it is."""
        absent = is_absent(self._entities.present_state().positions)
        spawned = [each for each in self._objects if each.is_spawnable and not absent[each.body]]
        if spawned:
            self._host.commit(*(_input(each, "delete", None, "reset_simulation") for each in spawned))

    def _get_spawnables(self, request: Any, response: Any) -> None:
        absent = is_absent(self._entities.present_state().positions)
        for entry in dict.fromkeys(each.entry for each in self._objects if each.is_spawnable or absent[each.body]):
            copies = [each for each in self._objects if each.entry == entry]
            spawnable = Spawnable(description=f"{sum(absent[each.body] for each in copies)} of {len(copies)} left")
            _resource_of(spawnable).uri = entry
            response.spawnables.append(spawnable)
        if request.sources:
            response.result.error_message = f"only the Manifest's objects are searched, not {list(request.sources)}"

    def _spawn(self, request: Any, response: Any) -> None:
        if request.entity_namespace:
            raise Refusal(_NAMESPACE_INVALID, "an object has no topics, so leave entity_namespace empty")
        with self._lock:
            posed = self._entities.present_state()
            absent = is_absent(posed.positions)
            copies = self._copies_for(request)
            free = [each for each in copies if absent[each.body]]
            chosen = next((each for each in free if each.name == request.name), next(iter(free), None))
            self._check_name(request, chosen, posed)
            if chosen is None:
                entry = copies[0].entry
                raise InputError(f"no {entry} is left to spawn; delete one, or raise objects.{entry}.spawnable")
            self._host.commit(_input(chosen, "spawn", self._value(request.initial_pose, posed), "spawn_entity"))
            name = chosen.name if request.allow_renaming else request.name
            self._entities.rename(chosen.body, name)
            response.entity_name = name

    def _delete(self, request: Any, _response: Any) -> None:
        with self._lock:
            body = self._entities.find(request.entity, self._entities.present_state())
            found = next((each for each in self._objects if each.body == body), None)
            if found is None:
                raise InputError(f"{request.entity} is not one of the Manifest's objects, so it cannot be deleted")
            self._host.commit(_input(found, "delete", None, "delete_entity"))

    def _copies_for(self, request: Any) -> list[SceneObject]:
        """The objects that a request may mean. Without a URI, its name has to be an object's."""
        resource = _resource_of(request)
        if resource.resource_string and not resource.uri:
            raise Refusal(FEATURE_UNSUPPORTED, "a model cannot be added in a run; list it under objects as spawnable")
        wanted = resource.uri or request.name
        if copies := [each for each in self._objects if wanted in (each.entry, each.name)]:
            return copies
        if not resource.uri:
            raise Refusal(_NO_RESOURCE, "give a uri that get_spawnables lists")
        raise Refusal(_MISSING_ASSETS, no_such("spawnable", wanted, [each.entry for each in self._objects]))

    def _check_name(self, request: Any, chosen: SceneObject | None, posed: PosedModel) -> None:
        if request.allow_renaming:
            return
        if not _VALID_NAME.fullmatch(request.name):
            raise Refusal(_NAME_INVALID, "give a name with no space, dot, colon or bracket, or set allow_renaming")
        is_of_another = request.name in self._host.plan.layout.bodies and (not chosen or chosen.name != request.name)
        if is_of_another or request.name in self._entities.present(posed):
            raise Refusal(_NAME_NOT_UNIQUE, f"the name {request.name!r} is taken; change it, or set allow_renaming")

    def _value(self, stamped: Any, posed: PosedModel) -> dict[str, list[float]]:
        """The spawn's value for a pose, which is in the world's frame or in an entity's."""
        point, turn, frame = stamped.pose.position, stamped.pose.orientation, stamped.header.frame_id
        norm = math.hypot(turn.w, turn.x, turn.y, turn.z)
        if not 1e-6 < norm < math.inf or not math.hypot(point.x, point.y, point.z) < MAX_COORDINATE:
            raise Refusal(_INVALID_POSE, f"give a position within {MAX_COORDINATE:g} m, and a unit quaternion")
        pose = Pose((point.x, point.y, point.z), (turn.w / norm, turn.x / norm, turn.y / norm, turn.z / norm))
        if frame not in ("", WORLD):
            present = self._entities.present(posed)
            if frame not in present:
                raise Refusal(_INVALID_POSE, no_such("frame", frame, [WORLD, *present]))
            body = present[frame]
            pose = Pose(tuple(posed.positions[body].tolist()), tuple(posed.orientations[body].tolist())) * pose
        return {"position": list(pose.position), "quaternion": list(pose.quaternion)}


def _input(scene_object: SceneObject, action: str, value: object, service: str) -> ExternalInput:
    return ExternalInput(f"body:{scene_object.name}/{action}", value, f"ros:{service}")


def _resource_of(message: Any) -> Any:
    """What holds `uri`. From version 2 of the package, that is a field of its own."""
    return getattr(message, "entity_resource", message)
