"""XML trees whose elements remember where they were written, so that every message can name a file and a line."""

from __future__ import annotations

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from fibril_simulation.errors import InputError

MAX_DEPTH = 400
MAX_ELEMENTS = 1_000_000

_COMMENT_OR_DECLARATION = re.compile(rb"<!--.*?(?:-->|\Z)|<\?xml\s.*?(?:\?>|\Z)", re.DOTALL)


class Node(Element):
    """An element with its origin. The line is None for one that was generated."""

    file: str = ""
    line: int | None = None

    def error(self, problem: str) -> InputError:
        """The error to raise about this element."""
        return InputError(problem, file=self.file, line=self.line)

    def add(self, tag: str, attributes: Mapping[str, str] | None = None, origin: Node | None = None) -> Node:
        """Append a new child, which counts as written where `origin` (or else this element) was."""
        child = Node(tag, dict(attributes or {}))
        source = self if origin is None else origin
        child.file, child.line = source.file, source.line
        self.append(child)
        return child

    def select(self, path: str) -> list[Node]:
        """`findall`, typed."""
        return [each for each in self.iterfind(path) if isinstance(each, Node)]

    def first(self, path: str) -> Node | None:
        """`find`, typed."""
        return next(iter(self.select(path)), None)


def without_comments(content: bytes) -> bytes:
    """Blank out comments and the declaration, keeping line numbers.

    MuJoCo and ROS accept `--` in a comment and blank lines above the declaration, so published models have them.
    """
    return _COMMENT_OR_DECLARATION.sub(lambda match: b"\n" * match[0].count(b"\n"), content)


def parse_xml(content: bytes, file: str, *, numbered: bool = True) -> Node:
    """Parse a document. Namespace prefixes are kept as written, and need no declaration."""
    parser = expat.ParserCreate()
    builder = TreeBuilder(element_factory=Node)
    depth = count = 0

    def refuse(problem: str) -> InputError:
        return InputError(problem, file=file, line=parser.CurrentLineNumber)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        if depth > MAX_DEPTH or count > MAX_ELEMENTS:
            raise refuse(f"a file may have up to {MAX_ELEMENTS} elements, nested up to {MAX_DEPTH} deep")
        node = builder.start(tag, attributes)
        assert isinstance(node, Node)
        node.file, node.line = file, parser.CurrentLineNumber if numbered else None

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def entity(*_: object) -> None:
        raise refuse("XML entities are not supported; write the value out, or use a xacro property")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, entity
    try:
        parser.Parse(without_comments(content), True)
    except expat.ExpatError as error:
        problem = f"not well-formed XML: {expat.ErrorString(error.code)}"
        raise InputError(problem, file=file, line=error.lineno) from error
    except (LookupError, ValueError) as error:
        raise InputError(f"not readable as XML ({error}); save it as UTF-8", file=file) from error
    root = builder.close()
    assert isinstance(root, Node)
    return root
