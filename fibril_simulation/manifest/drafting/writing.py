"""A drafted Manifest as commented YAML: a section for each top key, and a line for each entry."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML

from fibril_simulation.manifest.drafting.draft import Draft

_WIDTH = 120
_HEADINGS = {
    "links": "Properties by link, such as friction or mass.",
    "joints": "The armature is a geared motor's rotor. It also keeps the gains below stable in every pose.",
    "actuators": "Each takes a number on ID/command, or a controller drives it. For lag: transport: {delay: 0.004}.",
    "devices": "Each is published under its ID. For realism, add delay, jitter, loss or noise: {stddev: 0.01}.",
    "controllers": "",
    "ros": "",
    "profiles": "Choose one with --manifest-profile.",
}


def manifest_text(draft: Draft, header: Sequence[str]) -> str:
    lines = [_comment(each) for each in (*header, *(f"Note: {omission}." for omission in draft.omissions))]
    for key in [each for each in draft.document if each not in _HEADINGS]:
        lines += _entry(draft, (key,), draft.document[key], levels=0)
    for key, heading in _HEADINGS.items():
        if key in draft.document:
            lines += ["", *([_comment(heading)] if heading else [])]
            lines += _entry(draft, (key,), draft.document[key], levels=2 if key == "ros" else 1)
    return "\n".join(lines) + "\n"


def _entry(draft: Draft, path: tuple[str, ...], value: Any, levels: int) -> Iterator[str]:
    """The first `levels` of a mapping are blocks, and so is any further one that would not fit on its line."""
    start = f"{'  ' * (len(path) - 1)}{_flow(path[-1])}:"
    note = f"  {_comment(draft.notes[path])}" if path in draft.notes else ""
    line = f"{start} {_flow(value)}"
    if isinstance(value, Mapping) and (levels > 0 or len(line) > _WIDTH):
        yield start + note
        for key, each in value.items():
            yield from _entry(draft, (*path, key), each, levels - 1)
    elif len(line + note) > _WIDTH and note:
        yield from ("  " * (len(path) - 1) + note.lstrip(), line)
    else:
        yield line + note


def _flow(value: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    # Within a mapping, since a document that is a lone scalar takes an end marker.
    yaml.dump({"key": value}, text)
    return text.getvalue().strip().removeprefix("{key: ").removesuffix("}")


def _comment(text: str) -> str:
    """A name from the model cannot end the comment."""
    return "# " + "".join(each if each.isprintable() else " " for each in text)
