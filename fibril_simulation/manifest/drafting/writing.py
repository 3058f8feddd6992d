"""Write a draft as commented YAML, with a section for each top key and a line for each entry."""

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
    "joints": "Properties by joint. The armature is a geared motor's rotor, and keeps the gains below stable.",
    "actuators": "Each takes a number on ID/command, or a controller drives it. For lag: transport: {delay: 0.004}.",
    "devices": "Each is published under its ID. For realism, add delay, jitter, loss or noise: {stddev: 0.01}.",
    "controllers": "",
    "ros": "",
    "profiles": "Choose one with --manifest-profile.",
}


def manifest_text(draft: Draft, title: str, notes: Sequence[str]) -> str:
    lines = [_comment(title), *(_comment(f"Note: {note}.") for note in notes)]
    for key, value in draft.document.items():
        if key not in _HEADINGS:
            lines += _entry(draft, (key,), value, levels=0)
    for key, heading in _HEADINGS.items():
        value = draft.document.get(key)
        if not value or value == {"topics": {}}:
            continue
        lines.append("")
        if heading:
            lines.append(_comment(heading))
        lines += _entry(draft, (key,), value, levels=2 if key == "ros" else 1)
    return "\n".join(lines) + "\n"


def _entry(draft: Draft, path: tuple[str, ...], value: Any, levels: int) -> Iterator[str]:
    """The lines of one key. Its first `levels` of mappings are blocks, and so is anything too long for one line."""
    indent = "  " * (len(path) - 1)
    start = f"{indent}{_flow(path[-1])}:"
    comment = f"  {_comment(draft.comments[path])}" if path in draft.comments else ""
    line = f"{start} {_flow(value)}"
    if isinstance(value, Mapping) and (levels > 0 or len(line) > _WIDTH):
        yield start + comment
        for key, each in value.items():
            yield from _entry(draft, (*path, key), each, levels - 1)
    elif isinstance(value, list) and len(line) > _WIDTH:
        yield start + comment
        for each in value:
            yield f"{indent}  - {_flow(each)}"
    elif comment and len(line + comment) > _WIDTH:
        yield indent + comment.lstrip()
        yield line
    else:
        yield line + comment


def _flow(value: Any) -> str:
    """A value as YAML on one line."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = True
    yaml.width = sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    # It is written inside a mapping, since a document that is one scalar gets an end marker.
    yaml.dump({"key": value}, text)
    return text.getvalue().strip().removeprefix("{key: ").removesuffix("}")


def _comment(text: str) -> str:
    """A comment on one line. A name from the model cannot end it with a line break."""
    return "# " + "".join(each if each.isprintable() else " " for each in text)
