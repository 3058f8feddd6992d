"""The Navigator as a policy."""

from navigator import Navigator


def make(seed):
    navigator = Navigator()

    def policy(time, seen):
        if "scan" not in seen:
            return {}
        speed, angle = navigator.decide(time, seen["scan"]["ranges"])
        return {"base/command": {"vx": speed}, "tray/command": angle}

    return policy
