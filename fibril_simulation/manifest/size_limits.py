"""The limits on the size of a YAML file, and a quick check of them."""

from __future__ import annotations

import yaml

from fibril_simulation.errors import InputError

MAX_BYTES = 2 * 2**20
MAX_LEVELS = 32
MAX_VALUES = 200_000

TOO_DEEP = f"nested more than {MAX_LEVELS} levels deep; flatten it"
TOO_MANY_VALUES = f"expands to more than {MAX_VALUES:,} values or {MAX_LEVELS} levels; use fewer values or aliases"


def refuse_oversized(content: bytes | str, file: str) -> None:
    """Raise InputError if a document has too many values, with its aliases expanded, or too many levels.

    This counts with libyaml, which is much faster than the YAML 1.2 parser that reads the document afterwards.
    """
    count = 0.0
    sizes_by_anchor: dict[str | None, float] = {}
    # For each open list or mapping: its anchor, the count at its start, and what each of its nodes counts for.
    # A key and its value count for one value together. The root counts for none.
    open_nodes: list[tuple[str | None, float, float]] = [(None, 0, 0)]
    try:
        for event in yaml.parse(content, yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionEndEvent):
                anchor, count_at_start, _ = open_nodes.pop()
                sizes_by_anchor[anchor] = count - count_at_start
            elif isinstance(event, yaml.NodeEvent):
                count += open_nodes[-1][2]
            if isinstance(event, yaml.AliasEvent):
                count += sizes_by_anchor.get(event.anchor, 0)
            elif isinstance(event, yaml.CollectionStartEvent):
                weight = 0.5 if isinstance(event, yaml.MappingStartEvent) else 1
                open_nodes.append((event.anchor, count, weight))
            if len(open_nodes) > MAX_LEVELS + 1:
                raise InputError(TOO_DEEP, file=file)
            if count > MAX_VALUES:
                raise InputError(TOO_MANY_VALUES, file=file, line=event.start_mark.line + 1)
    except (yaml.YAMLError, UnicodeError):
        return  # The parser that reads the document reports the syntax error.
