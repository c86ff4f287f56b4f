"""Config values and changes as they may be shown: with every secret masked."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..secrets import fields, redaction
from ..talos import diff
from ..yamltree import nodes, writer


class Entry(NamedTuple):
    """`change` is added, removed or changed."""

    document: str
    path: str
    change: str
    old: Any
    new: Any


def shown(kind: str, path: nodes.Path, node: nodes.Node | None, redactor: redaction.Redactor | None) -> Any:
    """The plain data of a node at a path. With no redactor, secrets are shown."""
    if node is None or redactor is None:
        return None if node is None else node.data()
    holder = node
    for step in reversed(path):
        holder = nodes.build({step: holder} if isinstance(step, str) else [holder], node.source)
    secret = {id(found) for found, _ in fields.secret_nodes(kind, holder)}

    def hidden(scalar: nodes.Scalar) -> nodes.Node:
        if id(scalar) in secret or redactor.is_value(scalar.text):
            return nodes.string(redaction.MASK, scalar)
        return scalar if (text := redactor.redact(scalar.text)) == scalar.text else nodes.string(text, scalar)

    return nodes.map_scalars(node, hidden).data()


def entries(changes: Iterable[diff.Change], redactor: redaction.Redactor | None) -> list[Entry]:
    clean = redactor.redact if redactor else str
    return [
        Entry(
            clean(change.document),
            clean(nodes.spell_path(change.path)),
            "added" if change.old is None else "removed" if change.new is None else "changed",
            shown(change.kind, change.path, change.old, redactor),
            shown(change.kind, change.path, change.new, redactor),
        )
        for change in changes
    ]


def one_line(value: Any) -> str:
    return writer.inline(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def lines(listed: Iterable[Entry]) -> list[str]:
    result = []
    for entry in listed:
        place = f"{entry.document} {entry.path}".strip()
        result += [f"- {place}: {one_line(entry.old)}"] if entry.change != "added" else []
        result += [f"+ {place}: {one_line(entry.new)}"] if entry.change != "removed" else []
    return result
