"""Comments travel by line: each goes to whatever the setting on its line has become."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from yaml import cyaml, events

from ....yamltree import nodes


class Comment(NamedTuple):
    line: int
    text: str
    beside: bool


def found_in(text: str, first_line: int) -> list[Comment]:
    """Every comment of valid YAML, also those after flow collections and at the end."""
    lines = text.split("\n")
    code = [list(line) for line in lines]
    next_event: Callable[[], Any] = cyaml.CBaseLoader(text).get_event
    while (event := next_event()) is not None:
        if type(event) is events.ScalarEvent and event.start_mark and event.end_mark:
            start, end = event.start_mark, event.end_mark
            # A block scalar's first line holds only its header.
            for index in range(start.line + (event.style in ("|", ">")), min(end.line + 1, len(lines))):
                left = start.column if index == start.line else 0
                right = end.column if index == end.line else len(lines[index])
                code[index][left:right] = "x" * (right - left)
    starts = ("".join(line).find("#") for line in code)
    return [
        Comment(number, line[at:].rstrip(), bool(line[:at].strip()))
        for number, (line, at) in enumerate(zip(lines, starts, strict=True), first_line)
        if at >= 0
    ]


class _Place(NamedTuple):
    node: nodes.Node
    root: nodes.Map
    is_entry: bool


def attach(
    comments: Sequence[Comment], before: nodes.Node, roots: Sequence[nodes.Map], lines: range
) -> list[str]:
    """Gives those that no setting follows. The roots must share no node."""
    places = [place for root in roots for place in _places(root, root) if place.node.line in lines]
    written = sorted({node.line for node in nodes.walk(before)})
    rest = []
    for comment in comments:
        later = [place for place in places if place.node.line >= comment.line]
        if not later:
            rest.append(comment.text)
            continue
        line = min(place.node.line for place in later)
        here = [place for place in later if place.node.line == line]
        if comment.beside and line == comment.line:
            node = next((place for place in here if not place.is_entry), here[0]).node
            node.comments = (node.comments or nodes.Comments())._replace(beside=comment.text)
            continue
        node, root, _ = here[0]
        of_section = line != next((each for each in written if each >= comment.line), line)
        opens = all(place.node.line >= line for place in places if place.root is root)
        if node is root.entries.get("name") or (of_section and opens):
            node = next(iter(root.entries.values()))
        held = node.comments or nodes.Comments()
        node.comments = held._replace(above=(*held.above, comment.text))
    return rest


def _places(node: nodes.Node, root: nodes.Map) -> Iterator[_Place]:
    if isinstance(node, nodes.Map | nodes.Seq):
        for child in node.entries.values() if isinstance(node, nodes.Map) else node.items:
            yield _Place(child, root, isinstance(node, nodes.Seq) and isinstance(child, nodes.Map))
            yield from _places(child, root)
