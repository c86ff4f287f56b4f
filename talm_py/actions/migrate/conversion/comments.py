"""Move each comment to whatever the setting on its line has become in the new documents."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....yamltree import comments, nodes


class _Place(NamedTuple):
    node: nodes.Node
    root: nodes.Map
    is_entry: bool


def attach(
    remarks: Sequence[comments.Comment], before: nodes.Node, roots: Sequence[nodes.Map], lines: range
) -> dict[comments.Comment, nodes.Map | None]:
    """Hang comments on the nodes of `roots`, which must share no node, and tell which root got each.

    A comment that no setting follows gets None.
    """
    places = [place for root in roots for place in _places(root, root) if place.node.line in lines]
    written = sorted({node.line for node in nodes.walk(before)})
    homes: dict[comments.Comment, nodes.Map | None] = dict.fromkeys(remarks)
    for comment in remarks:
        later = [place for place in places if place.node.line >= comment.line]
        if not later:
            continue
        line = min(place.node.line for place in later)
        here = [place for place in later if place.node.line == line]
        if comment.beside and line == comment.line:
            node, homes[comment], _ = next((place for place in here if not place.is_entry), here[0])
            node.comments = (node.comments or nodes.Comments())._replace(beside=comment.text)
            continue
        node, root, _ = here[0]
        homes[comment] = root
        of_section = line != next((each for each in written if each >= comment.line), line)
        opens = all(place.node.line >= line for place in places if place.root is root)
        if node is root.entries.get("name") or (of_section and opens):
            node = next(iter(root.entries.values()))
        held = node.comments or nodes.Comments()
        node.comments = held._replace(above=(*held.above, comment.text))
    return homes


def _places(node: nodes.Node, root: nodes.Map) -> Iterator[_Place]:
    if isinstance(node, nodes.Map | nodes.Seq):
        for child in node.entries.values() if isinstance(node, nodes.Map) else node.items:
            yield _Place(child, root, isinstance(node, nodes.Seq) and isinstance(child, nodes.Map))
            yield from _places(child, root)
