"""A stand-in for a robot's hardware, on MuJoCo. See docs/python.md.

These names, and those of `fibril_simulation.components`, are the public API. Each is imported when it is first used.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fibril_simulation.engine.instance import SimulationInstance as SimulationInstance
    from fibril_simulation.engine.plan import Plan as Plan
    from fibril_simulation.engine.plan import compile_plan as compile_plan
    from fibril_simulation.errors import FibrilError as FibrilError
    from fibril_simulation.errors import InputError as InputError
    from fibril_simulation.errors import RunError as RunError
    from fibril_simulation.frame import ExternalInput as ExternalInput
    from fibril_simulation.frame import Frame as Frame
    from fibril_simulation.host.host import SimulationHost as SimulationHost
    from fibril_simulation.manifest.loading import load_manifest as load_manifest
    from fibril_simulation.run.expanding import Trace as Trace
    from fibril_simulation.run.replay import replay as replay
    from fibril_simulation.studies.explain.explaining import explain as explain
    from fibril_simulation.trace.writer import TraceWriter as TraceWriter

_HOMES = {
    "ExternalInput": "frame",
    "FibrilError": "errors",
    "Frame": "frame",
    "InputError": "errors",
    "Plan": "engine.plan",
    "RunError": "errors",
    "SimulationHost": "host.host",
    "SimulationInstance": "engine.instance",
    "Trace": "run.expanding",
    "TraceWriter": "trace.writer",
    "compile_plan": "engine.plan",
    "explain": "studies.explain.explaining",
    "load_manifest": "manifest.loading",
    "replay": "run.replay",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
