"""Drives to the wall ahead, and tips the tray there. It has one bug, which docs/testing.md finds."""

SPEED = 0.8  # m/s
DELIVERY_DISTANCE = 0.4  # m
TIPPED = 0.6  # rad
MAX_SCAN_AGE = 120  # s


class Navigator:
    def __init__(self):
        self.ranges = None
        self.scan_time = 0.0

    def is_blind(self, time):
        return time - self.scan_time > MAX_SCAN_AGE

    def decide(self, time, ranges):
        """The speed and the tray's angle. A live lidar has noise, so a scan that repeats exactly is an old one."""
        if list(ranges) != self.ranges:
            self.ranges, self.scan_time = list(ranges), time
        if self.is_blind(time):
            return 0.0, 0.0
        if min(ranges) > DELIVERY_DISTANCE:
            return SPEED, 0.0
        return 0.0, TIPPED
