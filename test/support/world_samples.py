"""Small worlds of our own making: SDF text, meshes and maps."""

import mujoco
import numpy as np
import trimesh
from runs import plan_of

from fibril_simulation.examples import example_folder

ROVER = example_folder() / "models/rover/rover.xml"
WHEEL = {"type": "servo", "mode": "velocity", "kp": 0.5, "max_effort": 0.5}
DRIVEN_ROVER = {
    "model": ROVER,
    "actuators": {"left": {"joint": "wheel_l", "driver": WHEEL}, "right": {"joint": "wheel_r", "driver": WHEEL}},
    "devices": {"scan": {"type": "lidar", "site": "lrf", "rate": 10, "beams": 8, "angle_min": 0, "angle_max": 5.4978}},
}
FORWARD = [(0, "left/command", 20), (0, "right/command", 20)]
"""Inputs for 1 m/s."""


def rover_in(folder, world=None, **keys):
    return plan_of(folder, **DRIVEN_ROVER | {"world": world, "physics": {"timestep": 0.002}} | keys)


def sdf(*content, version="1.9"):
    """A world. Each element is on a line of its own, the first on line 2."""
    return "\n".join([f'<sdf version="{version}"><world name="w">', *content, "</world></sdf>"])


def link(geometry="<box><size>1 1 1</size></box>", name="link", extra="", collision=""):
    return (
        f'<link name="{name}">{extra}<collision name="c"><geometry>{geometry}</geometry>{collision}</collision></link>'
    )


def model(name, *content, static=True):
    return f'<model name="{name}"><static>{str(static).lower()}</static>{"".join(content)}</model>'


def mesh(uri, extra=""):
    return f"<mesh><uri>{uri}</uri>{extra}</mesh>"


def solid(cells, edges):
    """One closed mesh around the true cells of a 3D grid. `edges` are the grid's coordinates along each axis."""
    padded, quads = np.pad(cells, 1), []
    for cell in np.argwhere(cells):
        for axis in range(3):
            for side in (0, 1):
                if padded[tuple(cell + 1 + np.eye(3, dtype=int)[axis] * (2 * side - 1))]:
                    continue
                corners = [np.roll((side, u, v), axis) + cell for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))]
                quads.append([[edges[a][corner[a]] for a in range(3)] for corner in corners][:: 1 if side else -1])
    triangles = np.array(quads, float)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
    return trimesh.Trimesh(triangles, np.arange(len(triangles)).reshape(-1, 3))


def room(floor=0.0):
    """One concave solid: a slab, and a wall at x = 1 to 1.1 with a doorway of y = ±0.3. The far wall is at x = 2.5."""
    cells = np.zeros((5, 5, 3), bool)
    cells[:, :, 0] = cells[[0, 4]] = cells[:, [0, 4]] = cells[2] = True
    cells[2, 2, 1] = False
    heights = np.array([-0.3, 0, 1, 1.5]) + floor
    return solid(cells, ([-1.1, -1, 1, 1.1, 2.5, 2.6], [-2.1, -2, -0.3, 0.3, 2, 2.1], heights))


def posed(plan):
    data = mujoco.MjData(plan.model)
    mujoco.mj_copyData(data, plan.model, plan.scene.data)
    mujoco.mj_forward(plan.model, data)
    return data


def ray(model, data, start, direction):
    """The distance at which a lidar's beam would end, or -1."""
    return mujoco.mj_ray(model, data, np.array(start, float), np.array(direction, float), None, True, -1, None)
