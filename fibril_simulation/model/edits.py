"""The edits between two versions of a model's files, by name, and the model with some of them undone.

It works on what the user wrote, and needs no MuJoCo. So one changed number is one edit, however much follows from it.
"""

from __future__ import annotations

import copy
import difflib
import hashlib
import posixpath
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, tostring

from fibril_simulation.errors import InputError
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.model.xml_tree import parse_xml

_XML_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro")
_KIND_OF_TAG = {"link": "body", "freejoint": "joint"}
_SECTIONS_THAT_ARE_KINDS = ("actuator", "sensor", "equality", "tendon")
_UNSPOKEN = ("inertial", "dynamics", "value")
"""Left out of a key, so that a URDF's `<inertial><mass value>` reads `body:NAME.mass`."""


@dataclass(frozen=True)
class ModelEdit:
    """One attribute, element or file that differs, such as `geom:wall.pos`. None is unset."""

    key: str
    before: Any
    after: Any


def model_edits(before: ModelFiles, after: ModelFiles, prefix: str = "") -> list[ModelEdit]:
    """What was edited. Comments, layout and the spelling of numbers do not count. `prefix` goes before each name."""
    merger = _Merger(prefix, ())
    merger.model(before, after)
    return merger.edits


def undo_edits(before: ModelFiles, after: ModelFiles, undone: Container[int]) -> ModelFiles:
    """`after`, without the edits that have these indices in `model_edits`."""
    return _Merger("", undone).model(before, after)


class _Merger:
    """Walks two models side by side. It lists the edits, and builds the model in which some are undone."""

    def __init__(self, prefix: str, undone: Container[int]) -> None:
        self.edits: list[ModelEdit] = []
        self._prefix, self._undone = prefix, undone
        self._renamed_files: set[tuple[str, str]] = set()
        self._is_urdf = False

    def model(self, before: ModelFiles, after: ModelFiles) -> ModelFiles:
        if before.digest() == after.digest():
            return after
        old_root, new_root = _parsed(before, before.main), _parsed(after, after.main)
        if old_root is None or new_root is None or old_root.tag != new_root.tag:
            is_undone = self._edit(
                f"file:{after.main}", _short_hash(before, before.main), _short_hash(after, after.main)
            )
            return before if is_undone else after
        self._is_urdf = new_root.tag == "robot"
        pairs = _paired_files(before, after)
        self._renamed_files = {(posixpath.basename(old), posixpath.basename(new)) for old, new in pairs}
        files = {**before.files, **after.files}
        for old_name, new_name in pairs:
            if before.files[old_name] == after.files[new_name]:
                continue
            old, new = _parsed(before, old_name), _parsed(after, new_name)
            if old is not None and new is not None:
                files[new_name] = tostring(self._element(old, new, ""))
            elif self._edit(f"file:{new_name}", _short_hash(before, old_name), _short_hash(after, new_name)):
                files[new_name] = before.files[old_name]
        return ModelFiles(after.main, files, after.warnings)

    def _edit(self, key: str, before: Any, after: Any) -> bool:
        """List an edit, and return whether it is undone."""
        self.edits.append(ModelEdit(key, before, after))
        return len(self.edits) - 1 in self._undone

    def _element(self, old: Element, new: Element, key: str) -> Element:
        merged = Element(new.tag, new.attrib)
        merged.text = new.text
        for name in {**old.attrib, **new.attrib}:
            before, after = _value(old.get(name)), _value(new.get(name))
            if before == after or self._is_renamed_include(old, new):
                continue
            if self._edit(_joined(key, name), before, after):
                merged.attrib.pop(name, None)
                if name in old.attrib:
                    merged.set(name, old.attrib[name])
        before, after = _value(old.text or ""), _value(new.text or "")
        if before != after and self._edit(key, before, after):
            merged.text = old.text
        merged.extend(self._children(old, new, key))
        return merged

    def _children(self, old: Element, new: Element, key: str) -> list[Element]:
        old_index_of = _match(list(old), list(new))
        old_keys, new_keys = self._child_keys(old, key), self._child_keys(new, key)
        # Each child goes with its place among the old ones, by which a removed child finds its way back.
        children: list[tuple[float, Element]] = []
        for index, child in enumerate(new):
            if index in old_index_of:
                place = old_index_of[index]
                children.append((place, self._element(old[place], child, new_keys[index])))
            elif not self._edit(new_keys[index], "absent", "present"):
                children.append((children[-1][0] if children else -1, copy.copy(child)))
        places = [old_index_of[index] for index in sorted(old_index_of)]
        if places != sorted(places) and self._edit(_joined(key, "order"), "as it was", "changed"):
            children.sort(key=lambda each: each[0])
        for place in sorted(set(range(len(old))) - set(places)):
            if self._edit(old_keys[place], "present", "absent"):
                later = next((at for at, each in enumerate(children) if each[0] > place), len(children))
                children.insert(later, (place, copy.copy(old[place])))
        return [child for _, child in children]

    def _child_keys(self, parent: Element, key: str) -> list[str]:
        """A child is called by its name or, with none, by its parent, its tag and its number among its like."""
        tags = [child.tag for child in parent]
        is_repeated = {tag: tags.count(tag) > 1 for tag in set(tags)}
        numbers = dict.fromkeys(tags, 0)
        keys = []
        for child in parent:
            name = _name(child)
            if child.tag == "worldbody":
                keys.append("body:world")
            elif name and (parent.tag == "robot" or not self._is_urdf):
                is_in_section = parent.tag in _SECTIONS_THAT_ARE_KINDS
                kind = parent.tag if is_in_section else _KIND_OF_TAG.get(child.tag, child.tag)
                keys.append(f"{kind}:{self._prefix}{name}")
            elif is_repeated[child.tag]:
                keys.append(_joined(key, f"{child.tag}[{numbers[child.tag]}]"))
            else:
                keys.append(_joined(key, child.tag))
            numbers[child.tag] += 1
        return keys

    def _is_renamed_include(self, old: Element, new: Element) -> bool:
        names = (posixpath.basename(old.get("file", "")), posixpath.basename(new.get("file", "")))
        return new.tag == "include" and names in self._renamed_files


def _paired_files(before: ModelFiles, after: ModelFiles) -> list[tuple[str, str]]:
    """The main files, those of one name, and an XML file that has taken the place of another."""
    old, new = set(before.files) - {before.main}, set(after.files) - {after.main}
    pairs = [(before.main, after.main), *((name, name) for name in sorted(old & new))]
    gone = [name for name in sorted(old - new) if name.lower().endswith(_XML_SUFFIXES)]
    added = [name for name in sorted(new - old) if name.lower().endswith(_XML_SUFFIXES)]
    if len(gone) == len(added) == 1:
        pairs.append((gone[0], added[0]))
    return pairs


def _match(old: Sequence[Element], new: Sequence[Element]) -> dict[int, int]:
    """For each new element that was there before, the index of the old one."""
    matched: dict[int, int] = {}
    named: dict[tuple[str, str], list[int]] = {}
    for index, each in enumerate(old):
        if name := _name(each):
            named.setdefault((each.tag, name), []).append(index)
    for index, each in enumerate(new):
        if places := named.get((each.tag, _name(each))):
            matched[index] = places.pop(0)
    taken = set(matched.values())
    old_rest = [index for index in range(len(old)) if index not in taken]
    new_rest = [index for index in range(len(new)) if index not in matched]
    aligned = difflib.SequenceMatcher(
        None, [_content(old[index]) for index in old_rest], [_content(new[index]) for index in new_rest], autojunk=False
    )
    for operation, old_start, old_stop, new_start, new_stop in aligned.get_opcodes():
        waiting = old_rest[old_start:old_stop]
        for index in new_rest[new_start:new_stop]:
            # Two elements of different names are the same one only if nothing else about them differs.
            place = next((at for at in waiting if operation == "equal" or _can_be_edited(old[at], new[index])), None)
            if place is not None:
                matched[index] = place
                waiting.remove(place)
    return matched


def _can_be_edited(old: Element, new: Element) -> bool:
    return old.tag == new.tag and not (_name(old) and _name(new))


def _content(element: Element) -> Hashable:
    """All of an element but its name."""
    attributes = frozenset((name, _value(text)) for name, text in element.attrib.items() if name != "name")
    return element.tag, attributes, tuple(_name(child) or _content(child) for child in element)


def _name(element: Element) -> str:
    return element.get("class" if element.tag == "default" else "name", "")


def _value(text: str | None) -> Hashable:
    """A number, several numbers, or else the text."""
    if text is None:
        return None
    try:
        numbers = tuple(float(word) for word in text.split())
    except ValueError:
        return text.strip()
    if not numbers or any(each != each for each in numbers):
        return text.strip()
    return numbers[0] if len(numbers) == 1 else numbers


def _joined(key: str, part: str) -> str:
    if key and part in _UNSPOKEN:
        return key
    return f"{key}.{part}" if key else part


def _parsed(model: ModelFiles, name: str) -> Element | None:
    if not name.lower().endswith(_XML_SUFFIXES):
        return None
    try:
        return parse_xml(model.files[name], name)
    except InputError:
        return None


def _short_hash(model: ModelFiles, name: str) -> str:
    return hashlib.sha256(model.files[name]).hexdigest()[:16]
