"""Keeps the tests, and the processes that they start, apart from the network, the user's files and each other."""

import os
import socket
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# Above 101, DDS ports fall among Linux's ephemeral ones; the lowest domains are those that people pick by hand.
DOMAINS = range(20, 102)
FIRST_CLAIM_PORT = 6100

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def claim_domain(claim):
    """Return a ROS domain that no other pytest process has while the socket `claim` stays open."""
    for attempt in range(len(DOMAINS)):
        domain = DOMAINS[(os.getpid() + attempt) % len(DOMAINS)]
        try:
            claim.bind(("127.0.0.1", FIRST_CLAIM_PORT + domain))
        except OSError:
            continue
        return domain
    raise pytest.UsageError("every private ROS domain is taken by another pytest process")


def pytest_configure(config):
    claim = socket.socket()
    config.add_cleanup(claim.close)
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(claim_domain(claim)))
    for name in ("ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS"):
        os.environ.pop(name, None)

    # BLAS starts a spinning thread for each core in every process that a test starts, and no test's arrays need them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))
    # Otherwise a deprecation would end its thread, and the test might still pass.
    config.addinivalue_line("filterwarnings", "error::pytest.PytestUnhandledThreadExceptionWarning")

    # xdist workers inherit these folders, so that caches such as matplotlib's fonts are filled once.
    if not hasattr(config, "workerinput"):
        scratch = tempfile.TemporaryDirectory(prefix="fibril-tests-", ignore_cleanup_errors=True)
        config.add_cleanup(scratch.cleanup)
        os.environ.update(XDG_CACHE_HOME=f"{scratch.name}/cache", ROS_LOG_DIR=f"{scratch.name}/ros-log")
