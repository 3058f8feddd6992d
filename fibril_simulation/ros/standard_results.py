"""The result codes of `simulation_interfaces`, and services that answer with one.

The codes are numbers here, because several 1.x releases of that package lack one constant or another.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fibril_simulation.errors import FibrilError
from fibril_simulation.ros.services import Services

FEATURE_UNSUPPORTED = 0
OK = 1
NOT_FOUND = 2
OPERATION_FAILED = 4


class Refusal(FibrilError):
    """A request that gets a result code of its own. Any other error gets OPERATION_FAILED."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def offer_with_result(services: Services, type: Any, name: str, handle: Callable[[Any, Any], object]) -> None:
    """Offer a service whose response has a `result`. It is OK unless `handle` raises."""

    def handle_and_confirm(request: Any, response: Any) -> None:
        handle(request, response)
        response.result.result = OK

    services.offer(type, name, handle_and_confirm, set_failure)


def set_failure(response: Any, error: Exception) -> None:
    response.result.result = error.code if isinstance(error, Refusal) else OPERATION_FAILED
    response.result.error_message = str(error)
