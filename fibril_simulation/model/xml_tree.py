"""XML trees whose elements remember where they were written, so that every message can name a file and a line."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from fibril_simulation.errors import InputError

MAX_DEPTH = 400
MAX_ELEMENTS = 1_000_000

_LAX_SYNTAX = re.compile(rb"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|<\?xml\s.*?(?:\?>|\Z)|&(?![#\w]+;)", re.DOTALL)


class Node(Element):
    """An element with the file and line where it was written. The line is None for a generated element."""

    file: str = ""
    line: int | None = None

    def error(self, problem: str) -> InputError:
        """The error to raise about this element."""
        return InputError(problem, file=self.file, line=self.line)

    def add(self, tag: str, attributes: Mapping[str, str] | None = None, origin: Node | None = None) -> Node:
        """Append a new child. It takes the file and line of `origin`, or else of this element."""
        child = Node(tag, dict(attributes or {}))
        origin = self if origin is None else origin
        child.file, child.line = origin.file, origin.line
        self.append(child)
        return child

    def select(self, path: str) -> list[Node]:
        """`findall`, typed."""
        return [each for each in self.iterfind(path) if isinstance(each, Node)]

    def first(self, path: str) -> Node | None:
        """`find`, typed."""
        found = self.find(path)
        return found if isinstance(found, Node) else None


def well_formed(content: bytes) -> bytes:
    """Correct what MuJoCo, ROS and Gazebo accept but XML forbids. Line numbers and the encoding do not change.

    Published models have `--` in comments, blank lines above the declaration, and a bare `&`.
    """
    if b"\0" in content:
        return content  # UTF-16, which the patterns here do not fit
    declarations = []

    def correct(match: re.Match[bytes]) -> bytes:
        text = match[0]
        if text.startswith(b"<![CDATA["):
            return text
        if text == b"&":
            return b"&amp;"
        if text.startswith(b"<?xml"):
            declarations.append(b" ".join(text.split()))
        return b"\n" * text.count(b"\n")

    body = _LAX_SYNTAX.sub(correct, content)
    # The declaration is left out where it cannot matter, because those programs accept a wrong one too.
    if not declarations or body.isascii() or body.startswith(codecs.BOM_UTF8):
        return body
    return declarations[0] + body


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
        parser.Parse(well_formed(content), True)
    except expat.ExpatError as error:
        problem = f"not well-formed XML: {expat.ErrorString(error.code)}"
        raise InputError(problem, file=file, line=error.lineno) from error
    except (LookupError, ValueError) as error:
        raise InputError(f"not readable as XML ({error}); save it as UTF-8", file=file) from error
    root = builder.close()
    assert isinstance(root, Node)
    return root
