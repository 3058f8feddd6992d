"""A linear model of joints and their feedback loops, stepped as the run steps them, to see whether errors grow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from fibril_simulation.checks.loops import Loop
from fibril_simulation.components.api.episode_state import Array
from fibril_simulation.layout import ticks_of

MAX_STATES = 600
_LONGEST_CYCLE = 1000
_INTEGRATOR = mujoco.mjtIntegrator


class TooLarge(Exception):
    """The system has more than `MAX_STATES` states."""


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A group of degrees of freedom that move each other. Contacts, limits and saturation are left out."""

    dofs: NDArray[np.intp]
    mass: Array
    timestep: float
    integrator: int
    euler_damps: bool

    def growth(self, loops: Sequence[Loop]) -> float:
        """The rate, in 1/s, at which the worst disturbance grows exponentially. It is 0 or less if none does."""
        size, timestep = len(self.dofs), self.timestep
        servos = [_Servo(loop, self.dofs, timestep) for loop in loops if loop.kind in ("position", "velocity")]
        ends = np.cumsum([2 * size, *(servo.size for servo in servos)])
        if ends[-1] > MAX_STATES:
            raise TooLarge
        plant = self._step_matrix(loops)
        periods = [period for servo in servos for period in (servo.period, servo.sampling)]
        # After this many ticks, the pattern of which loops run repeats.
        cycle = math.lcm(*periods)
        if cycle > _LONGEST_CYCLE:
            cycle = min(max(periods), _LONGEST_CYCLE)
        # Each row is one state, as a combination of all those that the cycle began with.
        states = np.eye(ends[-1])
        motion, *memories = np.split(states, ends[:-1])
        with np.errstate(all="ignore"):
            for tick in range(cycle):
                force = np.zeros((size, len(states)))
                for servo, memory in zip(servos, memories, strict=True):
                    force += np.outer(servo.moment, servo.effort(tick, memory, motion[:size], motion[size:]))
                motion[:] = plant @ np.vstack((motion, force))
        if not np.isfinite(states).all():
            return math.inf
        largest = np.abs(np.linalg.eigvals(states)).max()
        return math.log(max(largest, 1e-300)) / (cycle * timestep)

    def _step_matrix(self, loops: Sequence[Loop]) -> Array:
        """The matrix that takes positions, velocities and a held force to the next positions and velocities."""
        size, step = len(self.dofs), self.timestep
        stiffness, damping, implicit = np.zeros((3, size, size))
        for loop in (each for each in loops if each.kind in ("joint", "actuator")):
            along = np.outer(loop.moment[self.dofs], loop.moment[self.dofs])
            spring, damper = loop.gains.values()
            stiffness += spring * along
            damping += damper * along
            if self.integrator == int(_INTEGRATOR.mjINT_DISCRETE):
                implicit += (damper + step * spring) * along
                damping += step * spring * along
            elif self.integrator != int(_INTEGRATOR.mjINT_EULER) or (loop.kind == "joint" and self.euler_damps):
                implicit += damper * along
        forces = np.hstack((-stiffness, -damping, np.eye(size)))
        position, velocity = np.eye(size, 3 * size), np.eye(size, 3 * size, size)
        if self.integrator == int(_INTEGRATOR.mjINT_RK4):
            slope = step * np.vstack((velocity, np.linalg.solve(self.mass, forces), np.zeros((size, 3 * size))))
            series = np.eye(3 * size)
            for order in (4, 3, 2, 1):
                series = np.eye(3 * size) + slope @ series / order
            return series[: 2 * size]
        velocity = velocity + step * np.linalg.solve(self.mass + step * implicit, forces)
        return np.vstack((position + step * velocity, velocity))


class _Servo:
    """A driver's loop as rows of the linear model.

    Its rows are the effort, the integral, the last velocity, and then pairs of samples, the newest first.
    """

    def __init__(self, loop: Loop, dofs: NDArray[np.intp], timestep: float) -> None:
        self.moment, self._loop = loop.moment[dofs], loop
        rate, delay = loop.encoder or (loop.rate, 0)
        self.period = _period_in_ticks(loop.rate, timestep)
        self.sampling = _period_in_ticks(rate, timestep)
        self._delay, self._seconds = ticks_of(delay, timestep), self.period * timestep
        self.size = 3 + 2 * (math.ceil(self._delay / self.sampling) + 1)

    def effort(self, tick: int, memory: Array, positions: Array, velocities: Array) -> Array:
        """Run one tick on its rows, which are `memory`, and return the row of its effort."""
        samples = memory[3:]
        if tick % self.sampling == 0:
            samples[2:] = samples[:-2].copy()
            samples[:2] = self.moment @ positions, self.moment @ velocities
        if tick % self.period == 0:
            newest = max(0, math.ceil((self._delay - tick % self.sampling) / self.sampling))
            position, velocity = samples[2 * newest : 2 * newest + 2]
            measured, change = position, velocity
            if self._loop.kind == "velocity":
                measured, change = velocity, (velocity - memory[2]) / self._seconds
            gains = self._loop.gains
            memory[1] -= gains["ki"] * self._seconds * measured
            memory[0] = memory[1] - gains["kp"] * measured - gains["kd"] * change
            memory[2] = velocity
        effort: Array = memory[0]
        return effort


def _period_in_ticks(rate: float | None, timestep: float) -> int:
    return max(1, round(1 / (rate * timestep))) if rate else 1


def mechanisms(model: mujoco.MjModel, data: mujoco.MjData, loops: Sequence[Loop]) -> list[tuple[Mechanism, list[Loop]]]:
    """Split the model into independent mechanisms, each with its loops. `data` must have had `mj_forward`."""
    if not loops:
        return []
    mass = np.zeros((model.nv, model.nv))
    mujoco.mj_fullM(model, data, mass)
    # Degrees of freedom with the same label are one mechanism. A loop or an equality ties all that it acts on.
    labels = model.dof_treeid.copy()
    ties = [loop.moment for loop in loops]
    for row in np.flatnonzero(data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)):
        # To an applied force, an equality such as a mimic joint's is a large inertia along the motion that it forbids.
        ties.append(np.zeros(model.nv))
        mujoco.mj_mulJacTVec(model, data, ties[-1], np.eye(1, data.nefc, row)[0])
        mass += data.efc_D[row] * np.outer(ties[-1], ties[-1])
    for tie in ties:
        tied = labels[tie != 0]
        labels[np.isin(labels, tied)] = tied.min(initial=model.nv)
    groups: dict[int, list[Loop]] = {}
    for loop in loops:
        groups.setdefault(labels[np.flatnonzero(loop.moment)[0]], []).append(loop)
    options = float(model.opt.timestep), int(model.opt.integrator)
    euler_damps = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_EULERDAMP)
    parts = [(np.flatnonzero(labels == label), group) for label, group in groups.items()]
    return [(Mechanism(dofs, mass[np.ix_(dofs, dofs)], *options, euler_damps), group) for dofs, group in parts]
