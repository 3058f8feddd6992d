"""Find the gains that are too stiff for the timestep, and the gain, timestep or integrator that would hold."""

from __future__ import annotations

import bisect
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import mujoco
import numpy as np

from fibril_simulation.checks.loops import Loop, feedback_loops
from fibril_simulation.checks.mechanism import MAX_STATES, Mechanism, TooLarge, mechanisms
from fibril_simulation.engine.plan import Plan

# In 1/s. Slower than this, a disturbance takes over ten seconds to treble, and any friction stops it.
_HARMLESS_GROWTH = 0.1
_MAX_CULPRITS = 12
_MARGIN = 0.8
# The search for remedies takes about a hundred trials.
_QUICK_TRIAL_SECONDS = 0.02
_TIMESTEPS = [digits / 10**power for power in range(2, 7) for digits in (5, 2, 1)]


def stiff_gains(plan: Plan, data: mujoco.MjData, *, quick: bool = False) -> Iterator[str]:
    """A warning for each loop that is unstable in the state `data`. Together, the gains that they suggest hold.

    With `quick`, a mechanism whose search for remedies would take seconds gets one short warning instead, and one
    that is too large to be checked gets none.
    """
    for mechanism, loops in mechanisms(plan.model, data, feedback_loops(plan, data)):
        try:
            started = time.thread_time()
            if _holds(mechanism, loops):
                continue
            if quick and time.thread_time() - started > _QUICK_TRIAL_SECONDS:
                yield (
                    f"a gain of {loops[-1].name}, or of a joint that moves with it, is too stiff for the timestep and "
                    "will chatter; `fibril_sim check` says which, and what would hold"
                )
                continue
            alternatives = _other_remedies(mechanism, loops)
            for loop, names, limit, mended in _culprits(mechanism, loops):
                problem = _worded(loop, names, limit, mended, mechanism.timestep) + alternatives
                key = f"{loop.key}.{names[0]}"
                yield plan.manifest.places.worded(key, problem) if loop.key else f"{loop.name}: {problem}"
        except TooLarge:
            if quick:
                continue
            reason = f"with its delays, the mechanism has over {MAX_STATES} states"
            yield f"the stability of {loops[0].name} is not checked: {reason}; try it with `fibril_sim run`"


def has_stiff_gains(plan: Plan, data: mujoco.MjData) -> bool:
    """Whether any loop that can be checked is unstable in the state `data`."""
    for mechanism, loops in mechanisms(plan.model, data, feedback_loops(plan, data)):
        with suppress(TooLarge):
            if not _holds(mechanism, loops):
                return True
    return False


def _holds(mechanism: Mechanism, loops: Sequence[Loop]) -> bool:
    return mechanism.growth(loops) < _HARMLESS_GROWTH


def _culprits(mechanism: Mechanism, loops: Sequence[Loop]) -> Iterator[tuple[Loop, list[str], float, Loop]]:
    """Close the loops one by one, the mildest first, and blame and mend each that tips the balance."""
    mobility, step = np.linalg.inv(mechanism.mass), mechanism.timestep

    def severity(loop: Loop) -> tuple[bool, float]:
        first, second, *_ = loop.gains.values()
        damping = first + second / step if loop.kind == "velocity" else first * step / 2 + second
        return bool(loop.key), damping * float(loop.moment[mechanism.dofs] @ mobility @ loop.moment[mechanism.dofs])

    order, settled = sorted(loops, key=severity), 0
    for _ in range(_MAX_CULPRITS):
        index = bisect.bisect_left(
            range(len(order)), True, settled, key=lambda n: not _holds(mechanism, order[: n + 1])
        )
        if index == len(order):
            return
        loop, settled = order[index], index + 1
        names, limit, order[index] = _mend(loop, lambda trial, n=index: _holds(mechanism, [*order[:n], trial]))  # type: ignore[misc]
        yield loop, names, limit, order[index]


def _mend(loop: Loop, holds: Callable[[Loop], bool]) -> tuple[list[str], float, Loop]:
    """The gains to lower, the factor on them at which the loop is just stable, and the loop with some margin."""

    def scaled(names: list[str], factor: float) -> Loop:
        return replace(loop, gains={**loop.gains, **{name: loop.gains[name] * factor for name in names}})

    def limit(names: list[str]) -> float:
        low = next((2.0**-power for power in range(1, 40) if holds(scaled(names, 2.0**-power))), 0.0)
        high = 2 * low
        for _ in range(10):
            middle = (low + high) / 2
            low, high = (middle, high) if holds(scaled(names, middle)) else (low, middle)
        return low

    names = [name for name, gain in loop.gains.items() if gain]
    factor = limit(names)
    # One gain is easier to change than all, unless it alone would have to fall much further.
    alone, name = max((limit([name]), name) for name in names)
    if alone >= factor / 4:
        names, factor = [name], alone
    lowered = {name: float(f"{loop.gains[name] * factor * _MARGIN:.2g}") for name in names}
    mended = replace(loop, gains={**loop.gains, **lowered})
    return names, factor, mended if holds(mended) else scaled(names, factor)


def _other_remedies(mechanism: Mechanism, loops: Sequence[Loop]) -> str:
    remedies = ""
    smaller = (replace(mechanism, timestep=each) for each in _TIMESTEPS if each < mechanism.timestep)
    with suppress(TooLarge):
        if found := next((each for each in smaller if _holds(each, loops)), None):
            remedies += f", or physics.timestep: {np.format_float_positional(found.timestep)}"
    if _holds(replace(mechanism, integrator=int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST)), loops):
        remedies += ", or physics.integrator: implicitfast"
    return remedies


def _worded(loop: Loop, names: list[str], limit: float, mended: Loop, timestep: float) -> str:
    def spelled(gains: Loop, joint: str) -> str:
        return " and ".join(f"{name}{joint}{gains.gains[name]:.4g}" for name in names)

    pace = f"a timestep of {timestep:g} s"
    if loop.rate and not math.isclose(loop.rate * timestep, 1):
        pace = f"a loop rate of {loop.rate:g} Hz"
    pace += " and its encoder's rate and delay" if loop.encoder else ""
    verb, edge = "is" if len(names) == 1 else "are", loop.gains[names[0]] * limit
    return (
        f"{spelled(loop, ' ')} {verb} too stiff for {pace}, and the run will shake or diverge "
        f"(the limit is {names[0]} {edge:.4g}); use {spelled(mended, ': ')}"
    )
