"""What a component may add to the model before it compiles."""

from __future__ import annotations

from dataclasses import dataclass

import mujoco

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.manifest.settings import Pose


@dataclass(frozen=True)
class ModelEditor:
    """A component's access to the model before it compiles. An MJB is compiled already, so it gets no editor.

    Put `prefix` before every name from the Manifest.
    """

    spec: mujoco.MjSpec
    id: str
    prefix: str

    def site(self, name: str, offset: Pose | None = None, key: str = "site") -> str:
        """The full name of a site at a site or a body (a URDF link), shifted by `offset` in that frame."""
        site, body = self.spec.site(self.prefix + name), self.spec.body(self.prefix + name)
        if site is not None and offset is None:
            return self.prefix + name
        if body is None:
            if site is not None:
                raise InputError("an offset goes with a body; move the site in the model instead", key="offset")
            names = [each.name for each in (*self.spec.sites, *self.spec.bodies)]
            raise InputError(no_such("site or body", name, local_names(names, self.prefix)), key=key)
        pose = offset or Pose()
        position = (*(pose.position or ()), 0, 0, 0)[:3]
        added = body.add_site(name=own_site(self.id), pos=position, quat=pose.quaternion, group=5)
        return str(added.name)

    def sensor(self, kind: mujoco.mjtSensor, site: str) -> None:
        """Put a MuJoCo sensor on a site; `Mount.sensor` finds it again."""
        name = f"{self.id}/{kind.name.removeprefix('mjSENS_').lower()}"
        self.spec.add_sensor(name=name, type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=site)


def own_site(component_id: str) -> str:
    """The name of the site that `ModelEditor.site` adds for a component."""
    return f"{component_id}/mount"


def local_names(names: list[str], prefix: str) -> list[str]:
    """The names that a robot's Manifest can use, as it would write them."""
    return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
