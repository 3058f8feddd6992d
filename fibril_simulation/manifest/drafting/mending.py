"""Change a draft to cure what its trial run found."""

from __future__ import annotations

from collections.abc import Sequence

from fibril_simulation.manifest.drafting.bases import SLIDES
from fibril_simulation.manifest.drafting.draft import Draft, rounded
from fibril_simulation.manifest.drafting.findings import TrialFinding

_STIFFENING = 3


def mend(draft: Draft, findings: Sequence[TrialFinding], timestep: float) -> None:
    """Apply the remedy for each finding that has one. Only another trial can tell whether they helped."""
    soft = set()
    for finding in findings:
        if finding.kind == "diverges":
            draft.put(("physics", "timestep"), timestep / 2, "a longer one diverged in the trial")
        elif finding.kind == "blind":
            draft.device(finding.subject).update(finding.remedy)
        elif finding.kind == "chatters":
            draft.set_property("joints", finding.subject, "armature", finding.remedy["armature"])
        elif finding.kind == "falls":
            soft |= set(draft.get("actuators") or ())
        elif finding.contacts:
            _clear_the_way(draft, finding)
        elif finding.kind == "sags":
            soft.add(finding.subject)
        elif finding.kind == "strays":
            _mend_base(draft, finding)
    for id in sorted(soft):
        _stiffen(draft, id, timestep)


def _clear_the_way(draft: Draft, finding: TrialFinding) -> None:
    for first, second in finding.contacts:
        if second:
            draft.exclude_contact(first, second)
        elif finding.kind == "strays":
            draft.set_property("links", first, "friction", 0, SLIDES)


def _mend_base(draft: Draft, finding: TrialFinding) -> None:
    base = draft.get("controllers", finding.subject)
    if "turn_slip" in base and finding.turn_ratio is not None and finding.turn_ratio > 0:
        base["turn_slip"] = rounded(base["turn_slip"] / min(max(finding.turn_ratio, 0.5), 2))
        draft.comments["controllers", finding.subject, "turn_slip"] = "measured in the trial"
    elif draft.wheel_links:
        draft.put(("round_wheels",), draft.wheel_links, "with their own shapes, they hop or scrub")


def _stiffen(draft: Draft, id: str, timestep: float) -> None:
    """Raise the gains of a position servo, and the armature that keeps them stable."""
    endpoint = draft.get("actuators", id)
    driver = endpoint.get("driver", {})
    if driver.get("mode") not in ("position", "impedance") or "joint" not in endpoint:
        return
    driver.update(kp=rounded(driver["kp"] * _STIFFENING), kd=rounded(driver["kd"] * _STIFFENING))
    draft.set_property("joints", endpoint["joint"], "armature", rounded(driver["kd"] * timestep, 2))
