"""Config values and changes as they may be shown: with every secret masked."""

import difflib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..secrets import fields, redaction
from ..talos import diff
from ..yamltree import nodes, writer

# Where users put secrets that Talos does not know to be any.
_FREE_TEXT = frozenset(
    ["content", "contents", "manifest", "env", "environment", "variables", "headers", "extraManifestHeaders"]
)


class Entry(NamedTuple):
    """`change` is added, removed or changed."""

    document: str
    path: str
    change: str
    old: Any
    new: Any


def masked(
    kind: str, path: nodes.Path, node: nodes.Node, redactor: redaction.Redactor, *, wary: bool = False
) -> nodes.Node:
    """`wary` also hides free text, for a config that may hold secrets which the redactor was never told."""
    holder = node
    for step in reversed(path):
        holder = nodes.build({step: holder} if isinstance(step, str) else [holder], node.source)
    secret = {id(found) for found, _ in fields.secret_nodes(kind, holder)}
    if wary:
        secret |= {id(leaf) for at, leaf in nodes.leaves(node, path) if _FREE_TEXT.intersection(at)}

    def hidden(scalar: nodes.Scalar) -> nodes.Node:
        if id(scalar) in secret or redactor.is_value(scalar.text):
            return nodes.string(redaction.MASK, scalar)
        return scalar if (text := redactor.redact(scalar.text)) == scalar.text else nodes.string(text, scalar)

    return nodes.map_scalars(node, hidden)


def shown(kind: str, path: nodes.Path, node: nodes.Node | None, redactor: redaction.Redactor | None) -> Any:
    """The plain data of a node at a path. With no redactor, secrets are shown."""
    if node is None or redactor is None:
        return None if node is None else node.data()
    return masked(kind, path, node, redactor).data()


def entries(
    changes: Iterable[diff.Change], redactor: redaction.Redactor | None, *, from_node: bool = False
) -> list[Entry]:
    """`from_node` says that the old side was read from a node, which may still hold the project's former secrets."""
    changes, clean = list(changes), redactor.redact if redactor else str
    return [
        Entry(
            clean(change.document),
            clean(nodes.spell_path(change.path)),
            "added" if change.old is None else "removed" if change.new is None else "changed",
            _former(change, changes, redactor)
            if from_node and redactor
            else shown(change.kind, change.path, change.old, redactor),
            shown(change.kind, change.path, change.new, redactor),
        )
        for change in changes
    ]


def _former(change: diff.Change, among: list[diff.Change], redactor: redaction.Redactor) -> Any:
    """What stood where a secret value now stands was one too. Of free text that is gone, nothing is known."""
    if change.old is None:
        return None
    place = (change.document, change.keys)
    successors = [other.new for other in among if other.new and (other.document, other.keys) == place]
    texts = (each.text for new in successors for each in nodes.walk(new) if isinstance(each, nodes.Scalar))
    if any(map(redactor.holds_value, texts)):
        return redaction.MASK
    return masked(change.kind, change.path, change.old, redactor, wary=not successors).data()


def one_line(value: Any) -> str:
    return writer.inline(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def lines(listed: Iterable[Entry]) -> list[str]:
    result = []
    for entry in listed:
        place = f"{entry.document} {entry.path}".strip()
        result += [f"- {place}: {one_line(entry.old)}"] if entry.change != "added" else []
        result += [f"+ {place}: {one_line(entry.new)}"] if entry.change != "removed" else []
    return result


def block(entry: Entry) -> list[str]:
    """Both values as YAML lines marked `-` and `+`. Of a long one, only the lines that differ and their context."""
    old = _spread(entry.old) if entry.change != "added" else []
    new = _spread(entry.new) if entry.change != "removed" else []
    compared = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
    if not compared:  # the difference is in what is masked, or in white space at the end
        return [f"- {one_line(entry.old)}", f"+ {one_line(entry.new)}"]
    return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in compared]


def _spread(value: Any) -> list[str]:
    if value and isinstance(value, dict | list):
        return writer.dump_data(value).splitlines()
    lines = value.splitlines() if isinstance(value, str) else []
    return lines if len(lines) > 1 and "".join(lines).isprintable() else [one_line(value)]
