"""Waiting on a condition."""

import time


def until(condition):
    give_up = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)
