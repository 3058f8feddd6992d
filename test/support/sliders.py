"""A tiny robot for tests of `fibril_sim test`: a slider that must stay below 0.5 m."""

import textwrap

from runs import write_manifest

SLIDER = """<mujoco><option timestep="0.01" integrator="implicitfast" gravity="0 0 0"/><worldbody>
<body name="cart"><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body></worldbody></mujoco>"""
STAYS_BELOW = {"name": "stays below", "signal": "joint:x.position", "max": 0.5}
CAREFUL = """\
position = seen["enc"]["position"][0] if "enc" in seen else 0
return {"m/command": 1 if position < 0.3 else 0}"""
# A hang in compiled code that holds the interpreter, heeds no signal, and takes no CPU: it locks one mutex twice.
DEADLOCK = "list(map(ctypes.PyDLL(None).pthread_mutex_lock, [ctypes.create_string_buffer(64)] * 2))"


def skip_reports(monkeypatch):
    """Writing a failure's report takes a process and seconds of CPU, so only the test of the reports does it."""
    monkeypatch.setattr("fibril_simulation.testing.suite.with_reports", lambda cases, *_: cases)


def slider_test(folder, body=None, *, head="", scenario=None, lockstep=None, **keys):
    """Write a test. `body` is that of its policy."""
    folder.mkdir(exist_ok=True)
    write_manifest(
        folder,
        SLIDER,
        actuators={"m": {"joint": "x", "driver": {"type": "servo", "mode": "velocity", "kp": 50}}},
        devices={"enc": {"type": "encoder", "joints": ["x"], "rate": 100}},
        lockstep=lockstep,
    )
    write_manifest(folder, name="scenario.yaml", **{"duration": 1, "expect": [STAYS_BELOW]} | (scenario or {}))
    if body is not None:
        source = f"{head}\ndef make(seed):\n    def policy(time, seen):\n{textwrap.indent(body, ' ' * 8)}\n    return policy\n"
        (folder / "slider_policy.py").write_text(source)
        keys["policy"] = {"factory": "slider_policy:make"} | keys.get("policy", {})
    return write_manifest(folder, name="test.yaml", manifest="simulation.yaml", scenario="scenario.yaml", **keys)
