"""Check that a URDF's links and joints form one tree."""

from __future__ import annotations

from dataclasses import dataclass, field

from fibril_simulation.errors import no_such
from fibril_simulation.model.urdf.values import required
from fibril_simulation.model.xml_tree import Node

MAX_LINKS_IN_A_CHAIN = 300

_JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar", "spherical")


@dataclass
class Link:
    """A link, with the joint that carries it."""

    name: str
    node: Node
    joint: Node | None = None
    joint_type: str = "fixed"
    children: list[Link] = field(default_factory=list)

    def welded(self) -> list[Link]:
        """This link and those that are fixed below it."""
        return [self, *(each for child in self.children if child.joint_type == "fixed" for each in child.welded())]


def link_tree(robot: Node) -> Link:
    """Join the links by their joints, and return the root link."""
    links = {name: Link(name, node) for name, node in _by_name(robot, "link").items()}
    if not links:
        raise robot.error("there is no <link>; if this file only defines macros, load the one that calls them")
    for name, joint in _by_name(robot, "joint").items():
        owner = f"joint {name!r}"
        parent_name, child_name = (required(joint, end, "link", owner) for end in ("parent", "child"))
        if parent_name == "world":
            # Gazebo lets this link go undeclared.
            links.setdefault("world", Link("world", Node("link")))
        for each in (parent_name, child_name):
            if each not in links:
                raise joint.error(f"{owner}: {no_such('link', each, links)}")
        child = links[child_name]
        if child.joint is not None:
            raise joint.error(
                f"link {child_name!r} is the child of both {child.joint.get('name')!r} and {name!r}; "
                "a URDF is a tree, so close loops with an MJCF's <equality>"
            )
        child.joint, child.joint_type = joint, required(joint, ".", "type", owner).lower()
        if child.joint_type not in _JOINT_TYPES:
            raise joint.error(f"{owner}: {no_such('joint type', child.joint_type, _JOINT_TYPES)}")
        links[parent_name].children.append(child)
    roots = [link for link in links.values() if link.joint is None]
    if len(roots) > 1:
        names = " and ".join(repr(link.name) for link in roots[:2])
        raise roots[1].node.error(f"links {names} are not connected; a URDF has one root, so add a joint")
    _check_connected(robot, roots, links)
    if "world" in links and links["world"].joint is not None:
        raise links["world"].node.error("only the root link may be named 'world'")
    return roots[0]


def _by_name(robot: Node, tag: str) -> dict[str, Node]:
    named: dict[str, Node] = {}
    for node in robot.select(tag):
        name = required(node, ".", "name", f"a {tag}")
        if named.setdefault(name, node) is not node:
            raise node.error(f"two {tag}s are named {name!r}; rename one")
    return named


def _check_connected(robot: Node, level: list[Link], links: dict[str, Link]) -> None:
    """Walk down from the root, level by level. A link that is never reached lies on a loop."""
    unreached = dict(links)
    for _ in range(MAX_LINKS_IN_A_CHAIN):
        level = [child for link in level for child in unreached.pop(link.name).children]
    if level:
        raise robot.error(f"a chain may have up to {MAX_LINKS_IN_A_CHAIN} links")
    if unreached:
        names = ", ".join(map(repr, list(unreached)[:8]))
        raise next(iter(unreached.values())).node.error(f"the joints form a loop through the links {names}; remove one")
