"""Small URDFs with the traits of published ones, for the tests of `model/`."""

import mujoco

from fibril_simulation.model.placement import Placement
from fibril_simulation.model.reading import read_model
from fibril_simulation.model.scene import Scene

BALL = '<sphere radius="0.05"/>'


def inertial(mass=1, inertia='ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"', origin=""):
    return f'<inertial>{origin}<mass value="{mass}"/><inertia {inertia}/></inertial>'


def shape(geometry=BALL, tag="collision", extra=""):
    return f"<{tag}>{extra}<geometry>{geometry}</geometry></{tag}>"


def link(name, *content):
    return f'<link name="{name}">{"".join(content)}</link>'


def joint(name, kind, parent, child, xyz="0 0 0", extra=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<origin xyz="{xyz}"/>{extra}</joint>'


def robot(*elements):
    """Each element is on a line of its own, the first on line 2."""
    return "\n".join(['<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">', *elements, "</robot>"])


def rover(*more):
    """2.4 kg on two wheels and a caster. Its root is massless and lies 0.05 m above the wheels' lowest point."""
    tyre = shape('<cylinder radius="0.05" length="0.02"/>', extra='<origin rpy="1.5707963267948966 0 0"/>')
    return robot(
        link("footprint"),
        link("base", inertial(2, origin='<origin xyz="-0.04 0 0"/>'), shape('<box size="0.3 0.2 0.04"/>')),
        link("left", inertial(0.2, 'ixx="2e-4" iyy="3e-4" izz="2e-4"'), tyre),
        link("right", inertial(0.2, 'ixx="2e-4" iyy="3e-4" izz="2e-4"'), tyre),
        link("caster", shape('<sphere radius="0.02"/>')),
        link("laser"),
        joint("base_joint", "fixed", "footprint", "base"),
        joint("left", "continuous", "base", "left", "0 0.12 0", '<axis xyz="0 1 0"/>'),
        joint("right", "continuous", "base", "right", "0 -0.12 0", '<axis xyz="0 1 0"/>'),
        joint("caster_joint", "fixed", "base", "caster", "-0.12 0 -0.03"),
        joint("laser_joint", "fixed", "base", "laser", "0.1 0 0.1"),
        *more,
    )


def started(scene):
    model = scene.compile()
    data = scene.initial_data(model)
    mujoco.mj_forward(model, data)
    return model, data


def load(path, **placement):
    return started(Scene([Placement(read_model(path), **placement)]))
