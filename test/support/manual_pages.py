"""Reads the manual: its code blocks, the code in its sentences, and the output that it shows."""

import re
from decimal import Decimal
from typing import NamedTuple

from fibril_simulation.examples import example_folder

ROOT = example_folder()
PAGES = {page.name: page.read_text() for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
# Another processor may round differently, and contacts make that grow a little.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-4, 1e-9


class Block(NamedTuple):
    language: str
    title: str
    text: str
    opens_section: bool
    """A heading lies between the block before and this one."""


def blocks(page):
    end = 0
    for match in BLOCK.finditer(page):
        heading = re.search("^#+ ", page[end : match.start()], re.MULTILINE)
        yield Block(match[1], match[2] or "", match[3], bool(heading))
        end = match.end()


def code_spans():
    """All that the manual's sentences and tables put between backticks."""
    prose = "\n".join(BLOCK.sub("", page) for page in PAGES.values())
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def code_lines(*languages):
    """The lines of the blocks in these languages, with continued lines joined and no comments."""
    texts = [block.text for page in PAGES.values() for block in blocks(page) if block.language in languages]
    lines = "".join(texts).replace("\\\n", "").splitlines()
    return [re.sub(r"(^|\s)#.*", "", line) for line in lines]


def missing_line(shown, printed):
    """The first line of `shown` that `printed` does not have, in order; or None."""
    remaining = iter(printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "...") and not any(_same_line(line, each) for each in remaining):
            return line
    return None


def _same_line(shown, printed):
    parts = re.split(rf"(\.\.\.|{NUMBER})", " ".join(shown.split()))
    pattern, numbers = "", []
    for index, part in enumerate(parts):
        if index % 2 == 0:
            pattern += re.escape(part)
        elif part == "...":
            pattern += ".*?"
        else:
            pattern += rf"(?<!\d)({NUMBER})"
            numbers.append(part)
    match = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(match) and all(map(_same_number, numbers, match.groups()))


def _same_number(shown, printed):
    error = abs(float(shown) - float(printed))
    if re.fullmatch(r"-?\d+", shown):
        return error <= ABSOLUTE_TOLERANCE
    half_of_last_digit = 10.0 ** Decimal(shown).as_tuple().exponent / 2
    return error <= max(half_of_last_digit, RELATIVE_TOLERANCE * abs(float(shown)), ABSOLUTE_TOLERANCE)
