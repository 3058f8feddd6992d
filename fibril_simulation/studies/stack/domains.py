"""A ROS domain that nothing else on this machine uses, and the environment that keeps a run inside it."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from fibril_simulation.errors import RunError

# Above 101, DDS ports fall among Linux's ephemeral ones. The lowest domains are those that people pick by hand.
DOMAINS = range(20, 102)

_FIRST_CLAIM_PORT = 6100
# The DDS standard gives each domain 250 ports from 7400: multicast at 0, then one for each participant from 10.
_FIRST_DDS_PORT = 7400
_PORTS_PER_DOMAIN = 250
_DISCOVERY_OFFSETS = (0, *range(10, 50, 2))
_WAYS_OUT = ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS_LOCALHOST_ONLY", "ROS_SUPER_CLIENT")


@contextmanager
def private_ros_environment() -> Iterator[dict[str, str]]:
    """This process's environment, with a free domain that is kept to this machine.

    The domain is claimed by binding a port, which the system releases however this process ends.
    """
    with socket.socket() as claim:
        domain = _claim_domain(claim)
        environment = {name: value for name, value in os.environ.items() if name not in _WAYS_OUT}
        yield environment | {"ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def _claim_domain(claim: socket.socket) -> int:
    for attempt in range(len(DOMAINS)):
        domain = DOMAINS[(os.getpid() + attempt) % len(DOMAINS)]
        if str(domain) == os.environ.get("ROS_DOMAIN_ID") or _has_participants(domain):
            continue
        try:
            claim.bind(("127.0.0.1", _FIRST_CLAIM_PORT + domain))
        except OSError:
            continue
        return domain
    raise RunError(f"every ROS domain from {DOMAINS[0]} to {DOMAINS[-1]} is in use on this machine; use fewer --jobs")


def _has_participants(domain: int) -> bool:
    for offset in _DISCOVERY_OFFSETS:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", _FIRST_DDS_PORT + _PORTS_PER_DOMAIN * domain + offset))
            except OSError:
                return True
    return False
