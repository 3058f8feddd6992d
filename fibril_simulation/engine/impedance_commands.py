"""The five numbers of each impedance endpoint's command, before and after the transport."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from fibril_simulation.components.api.impedance import Impedance, ImpedanceKernel


class ImpedanceCommands:
    """`sent` and `released` have a row for each endpoint in `rows`, and go into a full Frame."""

    def __init__(self, kernels: Mapping[int, tuple[ImpedanceKernel, int]]) -> None:
        """`kernels` has the kernel of each impedance endpoint and its place there, by the endpoint's index."""
        self._kernels = kernels
        self.rows = {index: row for row, index in enumerate(sorted(kernels))}
        self.sent = np.zeros((len(kernels), len(Impedance._fields)))
        for index, (kernel, slot) in kernels.items():
            self.send(index, float(kernel.target[slot]))
        self.released = self.sent.copy()

    def send(self, index: int, command: float | Impedance) -> tuple[float, ...]:
        """Fill in what a command leaves out. The result does not depend on which earlier commands arrived."""
        if not isinstance(command, Impedance):
            command = Impedance(command)
        kernel, slot = self._kernels[index]
        row = self.sent[self.rows[index]]
        kp, kd = kernel.own_gains(slot)
        numbers = (
            float(row[0]) if command.position is None else command.position,
            command.velocity,
            command.effort,
            kp if command.kp is None else command.kp,
            kd if command.kd is None else command.kd,
        )
        row[:] = numbers
        return numbers

    def release(self, index: int, numbers: tuple[float, ...]) -> None:
        """Hand a command that has passed the transport to its driver."""
        kernel, slot = self._kernels[index]
        self.released[self.rows[index]] = numbers
        kernel.receive_impedance(slot, numbers)
