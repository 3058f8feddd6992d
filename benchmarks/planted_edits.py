"""Edits of a run, and ways to draw those that make it fail. `planted_failures.py` applies them to its robots."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

Input = dict[str, Any]


@dataclass(frozen=True)
class Edit:
    """One change to a run, with the `kind` and `key` by which `explain` must name it, and the `time` if it has one."""

    kind: str
    key: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    text: tuple[str, str] | None = None
    """What to replace in the model's files, and with what."""
    removed: int | None = None
    """The index of one of the task's inputs."""
    added: Input | None = None
    seed: int | None = None
    time: float | None = None

    @property
    def subject(self) -> object:
        """Two Edits of one subject would hide or merge with each other."""
        return self.key if self.removed is None else (self.key, self.removed)


@dataclass(frozen=True)
class Planted:
    """The causes of a failure. `shared` is in the reference too, and `decoys` only in the failed run."""

    causes: tuple[Edit, ...]
    shared: tuple[Edit, ...] = ()
    decoys: tuple[Edit, ...] = ()
    only_together: bool = False


Planter = Callable[[random.Random], Planted]


@dataclass(frozen=True)
class Robot:
    name: str
    manifest: Mapping[str, Any]
    files: Mapping[str, str]
    scenario: Mapping[str, Any]
    harmless: Callable[[random.Random], list[Edit]]
    failures: Mapping[str, list[Planter]]
    """By kind. A kind that ends in "no reference" is explained without one."""


def setting(key: str, value: Any) -> Edit:
    return Edit("model" if ":" in key else "setting", key, parameters={key: value})


def rewrite(key: str, old: str, new: str) -> Edit:
    return Edit("model", key, text=(old, new))


def fault(subject: str, value: Any, at: float, until: float | None = None) -> Edit:
    entry = {"at": at, "until": until, "input": f"{subject}/fault", "value": value}
    return Edit("fault", f"{subject}/fault", added=entry, time=at)


def push(body: str, force: list[float], at: float, until: float) -> Edit:
    entry = {"at": at, "until": until, "input": f"body:{body}/push", "value": {"force": force}}
    return Edit("input", f"body:{body}/push", added=entry, time=at)


def extra(name: str, value: Any, at: float) -> Edit:
    return Edit("input", name, added={"at": at, "input": name, "value": value}, time=at)


def changed(inputs: list[Input], index: int, **changes: Any) -> Edit:
    """With no changes, the input is missing."""
    entry = inputs[index]
    return Edit("input", entry["input"], removed=index, added=entry | changes if changes else None)


def one(make: Callable[[random.Random], Edit]) -> Planter:
    return lambda rng: Planted((make(rng),))


def either(*makes: Callable[[random.Random], Edit]) -> Planter:
    return lambda rng: Planted(tuple(make(rng) for make in makes))


def together(*makes: Callable[[random.Random], Edit]) -> Planter:
    return lambda rng: Planted(tuple(make(rng) for make in makes), only_together=True)


def between(rng: random.Random, low: float, high: float) -> float:
    return round(rng.uniform(low, high), 3)


def moment(rng: random.Random, low: float, high: float) -> float:
    return round(rng.uniform(low, high) / 0.02) * 20 / 1000


def unlucky_seed(link: str) -> Planter:
    def plant(rng: random.Random) -> Planted:
        seed = Edit("seed", "seed", seed=rng.randrange(1000, 10**6))
        return Planted((seed,), (setting(f"{link}.transport.loss", 0.3), any_seed(rng)))

    return plant


def shifted_loss(link: str, decoy: Edit) -> Planter:
    """A needless command shifts the random numbers, and another is lost. The lossy link is to blame."""
    loss = setting(f"{link}.transport.loss", 0.3)
    return lambda rng: Planted((loss,), (loss, any_seed(rng)), (decoy,))


def any_seed(rng: random.Random) -> Edit:
    return Edit("seed", "seed", seed=rng.randrange(1000))
