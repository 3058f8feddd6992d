"""One team's sockets: commands in, and vision out."""

from __future__ import annotations

import contextlib
import socket
import threading
from dataclasses import dataclass
from typing import Self

from fibril_simulation.errors import InputError
from fibril_simulation.frame import ExternalInput
from fibril_simulation.host.host import SimulationHost
from fibril_simulation.soccer.protocol import lines_of, parse_command

# The radio reads at most this much and then sleeps, so that a flood cannot starve the simulation.
_MAX_DATAGRAMS = 256
_MAX_LINES = 256
_POLL_SECONDS = 0.003
_MAX_DATAGRAM_BYTES = 8192


def address_of(text: str, flag: str, *, any_port: bool = False) -> tuple[str, int]:
    """Parse `PORT`, which is on loopback, or `HOST:PORT`. With `any_port`, 0 asks for a free port."""
    name, _, port = text.strip().rpartition(":")
    lowest = 0 if any_port else 1
    if not (port.isascii() and port.isdigit() and len(port) < 6 and lowest <= int(port) <= 65535):
        raise InputError(f"{text!r} is not PORT or HOST:PORT, with a port from 1 to 65535", file=flag)
    try:
        return socket.gethostbyname(name or "127.0.0.1"), int(port)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot find the host {name!r} ({error}); give its IPv4 address", file=flag) from error


@dataclass
class LineCounts:
    """What became of a team's command lines. `unread` counts those that a flood of newer ones displaced."""

    accepted: int = 0
    skipped: int = 0
    unread: int = 0


class Radio:
    """One team's UDP link. A thread of its own turns command lines into inputs."""

    def __init__(self, host: SimulationHost, team: str, listen: str, send: str) -> None:
        self.team, self._host = team, host
        self.counts = LineCounts()
        self.receiver = address_of(send, f"--{team}-send")
        own = address_of(listen, f"--{team}-listen", any_port=True)
        self._inbound = socket.socket(type=socket.SOCK_DGRAM)
        self._outbound = socket.socket(type=socket.SOCK_DGRAM)
        self._outbound.setblocking(False)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen, name=f"{team} radio", daemon=True)
        try:
            self._inbound.bind(own)
            # Left unbound, it would take a port on every interface.
            self._outbound.bind(("127.0.0.1" if self.receiver[0].startswith("127.") else "", 0))
        except OSError as error:
            self._inbound.close()
            self._outbound.close()
            problem = f"cannot listen on {own[0]}:{own[1]}: {error.strerror}; stop what uses it, or choose another port"
            raise InputError(problem, file=f"--{team}-listen") from error
        self.address: tuple[str, int] = self._inbound.getsockname()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._closing.set()
        self._thread.join()
        self._inbound.close()
        self._outbound.close()

    def send(self, line: bytes) -> None:
        """Send a vision line. The match goes on if nobody listens."""
        with contextlib.suppress(OSError):
            self._outbound.sendto(line, self.receiver)

    def _listen(self) -> None:
        while not self._closing.wait(_POLL_SECONDS):
            newest: dict[int, tuple[float, float]] = {}
            budget = _MAX_LINES
            for datagram in reversed(self._waiting()):
                # With the budget spent, a datagram counts as one line and is not even split.
                lines = lines_of(datagram) if budget else [datagram]
                self.counts.unread += max(len(lines) - budget, 0)
                for line in lines[::-1][:budget]:
                    budget -= 1
                    if command := parse_command(line):
                        self.counts.accepted += 1
                        newest.setdefault(*command)
                    else:
                        self.counts.skipped += 1
            for number, speeds in sorted(newest.items()):
                self._host.submit(ExternalInput(f"{self.team}{number}/command", speeds, f"udp:{self.team}"))

    def _waiting(self) -> list[bytes]:
        datagrams: list[bytes] = []
        with contextlib.suppress(OSError):
            while len(datagrams) < _MAX_DATAGRAMS:
                datagram = self._inbound.recv(_MAX_DATAGRAM_BYTES, socket.MSG_DONTWAIT)
                # One that was cut off may end within a number.
                datagrams.append(datagram if len(datagram) < _MAX_DATAGRAM_BYTES else datagram.rpartition(b"\n")[0])
        return datagrams
