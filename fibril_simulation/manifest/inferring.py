"""The Manifest that a bare model implies."""

from __future__ import annotations

import re
from typing import Any

from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.scene import Placement, Scene


def infer_document(files: ModelFiles) -> dict[str, Any]:
    """An endpoint for each named actuator, and a Device for each named sensor."""
    model = Scene([Placement(files)]).compile()
    actuators = [name for index in range(model.nactuator) if (name := model.actuator(index).name)]
    sensors = [name for index in range(model.nsensor) if (name := model.sensor(index).name)]
    return {
        "actuators": {re.sub(r"\W", "_", name): {"actuator": name} for name in actuators},
        "devices": {re.sub(r"\W", "_", name): {"type": "sensor", "sensor": name} for name in sensors},
    }
