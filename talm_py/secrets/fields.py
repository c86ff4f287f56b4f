"""The one rule for what is secret in a config. Every command asks it.

A value is secret if Talos redacts its field, or if it looks like a credential. What follows from that depends on
how certain it is; see `appearance.Certainty`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..talos import config as configs
from ..talos import contract, directives, schema
from ..yamltree import nodes
from . import appearance, redaction

Certainty = appearance.Certainty

_STEP = re.compile(r"\[\]|[^.\[]+")
# Older releases miss several of their own secret fields.
_NEWEST = schema.Schema(contract.NEWEST)
_HEADER = (("apiVersion",), ("kind",), ("name",))
_FREE_TEXT = frozenset(
    ["headers", "extraManifestHeaders", *appearance.FILE_CONTENTS, *appearance.ENVIRONMENTS]
)
_COMMAND_LINES = ("command", "args")


class Found(NamedTuple):
    """A scalar that is or holds a secret, and the parts of its text that are."""

    node: nodes.Scalar
    spans: tuple[appearance.Span, ...]


def find(kind: str, body: nodes.Node, at_least: Certainty = Certainty.LIKELY) -> list[Found]:
    """Find the secrets in a document, decoded or not. A `!ref` is none, as its value is elsewhere."""
    found = {id(each.node): each for each in _find_declared(kind, body)}
    if at_least is not Certainty.DECLARED:
        possible = _find_possible(kind, body) if at_least is Certainty.POSSIBLE else ()
        for node, spans in (*possible, *_find_apparent(kind, body, (), None)):
            if kept := tuple(span for span in spans if span.certainty >= at_least):
                found.setdefault(id(node), Found(node, kept))
    return list(found.values())


def secret_nodes(kind: str, body: nodes.Node) -> Iterator[tuple[nodes.Scalar, str]]:
    """Yield each secret that is beyond doubt, with its scalar: those that must not be committed in the clear."""
    for node, spans in find(kind, body, Certainty.EVIDENT):
        for start, end, certainty in dict.fromkeys(spans):
            text = node.text[start:end]
            yield node, text if certainty is Certainty.DECLARED else redaction.Apparent(text)


def secrets_in(kind: str, body: nodes.Node) -> Iterator[str]:
    """Yield the secrets of a document for a `Redactor`, which masks them wherever they turn up.

    One that is only apparent and also short or common is left out: it is masked in its own place alone.
    """
    for node, spans in find(kind, body):
        for start, end, certainty in spans:
            text = node.text[start:end]
            if certainty is Certainty.DECLARED:
                yield text
            else:
                words = (word.strip("\"',") for word in text.split())
                yield from (redaction.Apparent(w) for w in words if appearance.is_distinctive(w, certainty))


def secrets_of(config: configs.Config) -> list[str]:
    """Return what `secrets_in` gives for every document of a config."""
    return [secret for document in config.documents for secret in secrets_in(document.kind, document.body)]


def _find_declared(kind: str, body: nodes.Node) -> Iterator[Found]:
    for pattern in _NEWEST.kinds[kind].secrets if kind in _NEWEST.kinds else ():
        path, _, parameter = pattern.partition("?")
        for node in _follow(body, _STEP.findall(path)):
            if node.tag is not None or node.value is None or not node.text:
                continue
            if not parameter:
                yield Found(node, (appearance.Span(0, len(node.text), Certainty.DECLARED),))
            elif match := re.search(f"[?&]{parameter}=([^&#]+)", node.text):
                yield Found(node, (appearance.Span(*match.span(1), Certainty.DECLARED),))


def _follow(node: nodes.Node, steps: list[str]) -> Iterator[nodes.Scalar]:
    """Yield the scalars at a path of the tables, in which `[]` and `*` are any child and `**` any depth."""
    if not steps:
        if isinstance(node, nodes.Scalar):
            yield node
        return
    step, rest = steps[0], steps[1:]
    if step in ("[]", "*", "**"):
        children = (
            node.items
            if isinstance(node, nodes.Seq)
            else node.entries.values()
            if isinstance(node, nodes.Map)
            else ()
        )
        if step == "**":
            yield from _follow(node, rest)
        for child in children:
            yield from _follow(child, steps if step == "**" else rest)
    elif isinstance(node, nodes.Map) and step in node.entries:
        yield from _follow(node.entries[step], rest)


def find_free_text(kind: str, body: nodes.Node) -> Iterator[tuple[nodes.Path, nodes.Scalar]]:
    """Yield each text in which a secret could go unnoticed, after the path of the field that holds it."""
    for path, leaf in nodes.leaves(body):
        if isinstance(leaf, nodes.Scalar) and isinstance(leaf.value, str) and leaf.text:
            ends = [at + 1 for at, step in enumerate(path) if step in _FREE_TEXT or step in _COMMAND_LINES]
            if ends or (kind not in _NEWEST.kinds and path not in _HEADER):
                yield path[: ends[0] if ends else 0], leaf


def _find_possible(kind: str, body: nodes.Node) -> Iterator[Found]:
    """Yield the free text. Of a kind that the tables lack, any field could be secret."""
    for path, leaf in nodes.leaves(body):
        is_unknown = kind not in _NEWEST.kinds and path not in _HEADER
        if isinstance(leaf, nodes.Scalar) and (is_unknown or not _FREE_TEXT.isdisjoint(path)):
            yield _whole(leaf, Certainty.POSSIBLE)


def _find_apparent(
    kind: str, node: nodes.Node, keys: tuple[str, ...], holder: nodes.Map | None
) -> Iterator[Found]:
    """`holder` is the mapping that has the node as a value; a list's item has none."""
    if isinstance(node, nodes.Seq):
        for before, item in zip([None, *node.items], node.items, strict=False):
            yield from _find_apparent(kind, item, keys, None)
            if isinstance(before, nodes.Scalar) and isinstance(item, nodes.Scalar) and not item.tag:
                yield from _find_after_flag(before.text, item)
    elif isinstance(node, nodes.Map):
        is_secret_object = "kind" in node.entries and node.text("kind") == "Secret"
        for key, child in node.entries.items():
            if key != directives.KEY:
                yield from _find_apparent(kind, child, (*keys, key), node)
            if is_secret_object and key in ("data", "stringData"):
                values = (each for each in nodes.walk(child) if isinstance(each, nodes.Scalar))
                yield from (_whole(each, Certainty.LIKELY) for each in values if each.text and not each.tag)
    elif isinstance(node, nodes.Scalar) and node.text and not node.tag:
        if spans := _look_at(node, keys, holder):
            yield Found(node, spans)
        elif kind and keys and _is_unknown_key(kind, keys, node.text):
            yield _whole(node, Certainty.LIKELY)


def _find_after_flag(flag: str, value: nodes.Scalar) -> Iterator[Found]:
    """Yield the second item of `[--token, x]`."""
    is_pair = flag.startswith("-") and re.fullmatch(r"[\w.-]+", flag) and not value.text.startswith("-")
    if is_pair and appearance.rate_name(flag) and appearance.in_setting("", flag, value.text):
        yield _whole(value, Certainty.LIKELY)


def _is_unknown_key(kind: str, keys: tuple[str, ...], text: str) -> bool:
    """The tables tell which of their keys are secret. In a field that they lack, any but a public one may be."""
    name = keys[-1].lower()
    return (
        name.endswith(("key", "keys"))
        and "public" not in name
        and appearance.is_distinctive(text, Certainty.LIKELY)
        and not _NEWEST.has(kind, keys)
    )


def _look_at(
    node: nodes.Scalar, keys: tuple[str, ...], holder: nodes.Map | None
) -> tuple[appearance.Span, ...]:
    section, name = ("", "", *keys)[-2:]
    # A list under a name such as `imagePullSecrets` holds no secrets, but a flag may have several values.
    if holder is None and not section.endswith("Args"):
        section, name = name, ""
    # A Kubernetes variable and a JSON6902 operation say in one key what another holds.
    if holder and name == "value" and holder.text("name"):
        section, name = "env", holder.text("name")
    elif holder and name == "value" and holder.text("op"):
        section, name = ("", *holder.text("path").split("/"))[-2:]
    # Elsewhere a number stays a number, and no secret is one.
    is_text = isinstance(node.value, str) or section in appearance.ENVIRONMENTS or section.endswith("Args")
    return appearance.in_setting(section, name, node.text) if is_text else ()


def _whole(node: nodes.Scalar, certainty: Certainty) -> Found:
    return Found(node, (appearance.Span(0, len(node.text), certainty),))
