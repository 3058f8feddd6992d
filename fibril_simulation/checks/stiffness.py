"""Find the gains that are too stiff for the timestep, and the gain, timestep or integrator that would hold."""

from __future__ import annotations

import bisect
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from fibril_simulation.checks.loops import Loop, feedback_loops
from fibril_simulation.checks.mechanism import MAX_STATES, Mechanism, TooLarge, mechanisms
from fibril_simulation.engine.plan import Plan

# In 1/s. A disturbance that grows more slowly takes over ten seconds to triple, and any friction stops it.
_HARMLESS_GROWTH = 0.1
_MAX_REMEDIES = 12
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
            for remedy in _remedies(mechanism, loops):
                loop, problem = remedy.loop, _message(remedy, mechanism.timestep) + alternatives
                key = f"{loop.key}.{remedy.names[0]}"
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


@dataclass(frozen=True)
class _Remedy:
    """How to make one unstable loop stable."""

    loop: Loop
    names: list[str]
    """The gains to lower."""
    factor: float
    """The factor on those gains at which the loop is just stable."""
    lowered: Loop
    """The loop with gains that leave some margin."""


def _remedies(mechanism: Mechanism, loops: Sequence[Loop]) -> Iterator[_Remedy]:
    """Add the loops one by one, the mildest first. Each that makes the mechanism unstable gets a remedy."""
    mobility, step = np.linalg.inv(mechanism.mass), mechanism.timestep

    def severity(loop: Loop) -> tuple[bool, float]:
        first, second, *_ = loop.gains.values()
        damping = first + second / step if loop.kind == "velocity" else first * step / 2 + second
        moment = loop.moment[mechanism.dofs]
        return bool(loop.key), damping * float(moment @ mobility @ moment)

    order = sorted(loops, key=severity)

    def fails_with(last: int) -> bool:
        return not _holds(mechanism, order[: last + 1])

    settled = 0
    for _ in range(_MAX_REMEDIES):
        index = bisect.bisect_left(range(len(order)), True, settled, key=fails_with)
        if index == len(order):
            return
        remedy = _lower_gains(mechanism, order[:index], order[index])
        order[index] = remedy.lowered
        settled = index + 1
        yield remedy


def _lower_gains(mechanism: Mechanism, others: Sequence[Loop], loop: Loop) -> _Remedy:
    """Find the gains with which `loop` is stable together with `others`."""

    def scaled(names: list[str], factor: float) -> Loop:
        return replace(loop, gains={**loop.gains, **{name: loop.gains[name] * factor for name in names}})

    def holds(names: list[str], factor: float) -> bool:
        return _holds(mechanism, [*others, scaled(names, factor)])

    def largest_factor(names: list[str]) -> float:
        low = next((2.0**-power for power in range(1, 40) if holds(names, 2.0**-power)), 0.0)
        high = 2 * low
        for _ in range(10):
            middle = (low + high) / 2
            if holds(names, middle):
                low = middle
            else:
                high = middle
        return low

    names = [name for name, gain in loop.gains.items() if gain]
    factor = largest_factor(names)
    # One gain is easier to change than all, unless it alone would have to fall much further.
    factor_alone, name = max((largest_factor([name]), name) for name in names)
    if factor_alone >= factor / 4:
        names, factor = [name], factor_alone
    round_gains = {name: float(f"{loop.gains[name] * factor * _MARGIN:.2g}") for name in names}
    lowered = replace(loop, gains={**loop.gains, **round_gains})
    if not _holds(mechanism, [*others, lowered]):
        lowered = scaled(names, factor)
    return _Remedy(loop, names, factor, lowered)


def _other_remedies(mechanism: Mechanism, loops: Sequence[Loop]) -> str:
    """The end of a warning: the timestep and the integrator with which the gains would hold as they are."""
    remedies = ""
    smaller = (replace(mechanism, timestep=each) for each in _TIMESTEPS if each < mechanism.timestep)
    with suppress(TooLarge):
        found = next((each for each in smaller if _holds(each, loops)), None)
        if found is not None:
            remedies += f", or physics.timestep: {np.format_float_positional(found.timestep)}"
    if _holds(replace(mechanism, integrator=int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST)), loops):
        remedies += ", or physics.integrator: implicitfast"
    return remedies


def _message(remedy: _Remedy, timestep: float) -> str:
    loop, names = remedy.loop, remedy.names
    now = " and ".join(f"{name} {loop.gains[name]:.4g}" for name in names)
    better = " and ".join(f"{name}: {remedy.lowered.gains[name]:.4g}" for name in names)
    timing = f"a timestep of {timestep:g} s"
    if loop.rate and not math.isclose(loop.rate * timestep, 1):
        timing = f"a loop rate of {loop.rate:g} Hz"
    if loop.encoder:
        timing += " and its encoder's rate and delay"
    verb = "is" if len(names) == 1 else "are"
    limit = loop.gains[names[0]] * remedy.factor
    return (
        f"{now} {verb} too stiff for {timing}, and the run will shake or diverge "
        f"(the limit is {names[0]} {limit:.4g}); use {better}"
    )
