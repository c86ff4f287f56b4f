"""Config values and changes as they may be shown: with every secret masked."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import textdiff
from ..secrets import fields, redaction
from ..talos import diff
from ..yamltree import nodes, writer

# Of other secrets only the secret part is masked, so that the rest of a file or URL stays readable.
_WHOLE = (fields.Certainty.DECLARED, fields.Certainty.POSSIBLE)


class Entry(NamedTuple):
    """One change as plain data. `change` is added, removed or changed."""

    document: str
    path: str
    change: str
    old: Any
    new: Any


def mask_node(
    kind: str, path: nodes.Path, node: nodes.Node, redactor: redaction.Redactor, *, wary: bool = False
) -> nodes.Node:
    """Return the node at a path of a document, with its secrets masked.

    `wary` also hides free text, for a config that may hold secrets which the redactor was never told.
    """
    holder = node
    for step in reversed(path):
        holder = nodes.build({step: holder} if isinstance(step, str) else [holder], node.source)
    at_least = fields.Certainty.POSSIBLE if wary else fields.Certainty.LIKELY
    secret = {id(found.node): found.spans for found in fields.find(kind, holder, at_least)}

    def hidden(scalar: nodes.Scalar) -> nodes.Node:
        spans = secret.get(id(scalar), ())
        if redactor.is_value(scalar.text) or any(span.certainty in _WHOLE for span in spans):
            return nodes.string(redaction.MASK, scalar)
        text = redactor.redact(scalar.text, spans)
        return scalar if text == scalar.text else nodes.string(text, scalar)

    return nodes.map_scalars(node, hidden)


def mask_data(
    kind: str, path: nodes.Path, node: nodes.Node | None, redactor: redaction.Redactor | None
) -> Any:
    """Return the masked plain data of the node at a path. With no redactor, secrets are shown."""
    if node is None or redactor is None:
        return None if node is None else node.data()
    return mask_node(kind, path, node, redactor).data()


def list_changes(
    changes: Iterable[diff.Change], redactor: redaction.Redactor | None, *, from_node: bool = False
) -> list[Entry]:
    """Turn changes into masked entries. With no redactor, secrets are shown.

    `from_node` says that the old side was read from a node, which may still hold the project's former secrets.
    """
    changes, clean = list(changes), redactor.redact if redactor else str
    return [
        Entry(
            clean(change.document),
            clean(nodes.spell_path(change.path)),
            "added" if change.old is None else "removed" if change.new is None else "changed",
            _mask_old_side(change, changes, redactor)
            if from_node and redactor
            else mask_data(change.kind, change.path, change.old, redactor),
            mask_data(change.kind, change.path, change.new, redactor),
        )
        for change in changes
    ]


def _mask_old_side(change: diff.Change, among: list[diff.Change], redactor: redaction.Redactor) -> Any:
    """Mask the side of a change that was read from a node.

    What stood where an encrypted value now stands was one too. Of free text that is gone, nothing is known.
    """
    if change.old is None:
        return None
    place = (change.document, change.keys)
    successors = [other.new for other in among if other.new and (other.document, other.keys) == place]
    texts = (each.text for new in successors for each in nodes.walk(new) if isinstance(each, nodes.Scalar))
    if any(map(redactor.holds_value, texts)):
        return redaction.MASK
    return mask_node(change.kind, change.path, change.old, redactor, wary=not successors).data()


def one_line(value: Any) -> str:
    """Write plain data on one line."""
    return writer.inline(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def format_lines(listed: Iterable[Entry]) -> list[str]:
    """Write each entry as a `-` line and a `+` line, as far as it has an old and a new value."""
    result = []
    for entry in listed:
        place = f"{entry.document} {entry.path}".strip()
        result += [f"- {place}: {one_line(entry.old)}"] if entry.change != "added" else []
        result += [f"+ {place}: {one_line(entry.new)}"] if entry.change != "removed" else []
    return result


def format_block(entry: Entry) -> list[str]:
    """Write an entry as YAML lines marked `-` and `+`: of a long value, those that differ and their context."""
    old = _yaml_lines(entry.old) if entry.change != "added" else []
    new = _yaml_lines(entry.new) if entry.change != "removed" else []
    compared = list(textdiff.unified(old, new, context=2))[3:]
    if not compared:  # the difference is in what is masked, or in white space at the end
        return [f"- {one_line(entry.old)}", f"+ {one_line(entry.new)}"]
    return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in compared]


def _yaml_lines(value: Any) -> list[str]:
    if value and isinstance(value, dict | list):
        return writer.dump_data(value).splitlines()
    lines = value.splitlines() if isinstance(value, str) else []
    return lines if len(lines) > 1 and "".join(lines).isprintable() else [one_line(value)]
