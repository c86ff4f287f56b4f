"""The config fields that hold secrets, by the newest release's list: older ones miss several."""

import re
from collections.abc import Iterator

from ..talos import config as configs
from ..talos import contract, schema
from ..yamltree import nodes

_STEP = re.compile(r"\[\]|[^.\[]+")
_KINDS = schema.Schema(contract.NEWEST)


def secret_nodes(kind: str, body: nodes.Node) -> Iterator[tuple[nodes.Scalar, str]]:
    """Each scalar that is or holds a secret, with that secret."""
    for pattern in _KINDS.kinds[kind].secrets if kind in _KINDS.kinds else ():
        path, _, parameter = pattern.partition("?")
        for node in _walk(body, _STEP.findall(path)):
            found = re.search(f"[?&]{parameter}=([^&#]+)", node.text) if parameter else None
            secret = found[1] if found else "" if parameter or node.value is None else node.text
            if secret and node.tag is None:
                yield node, secret


def secrets_of(config: configs.Config) -> list[str]:
    return [
        secret for document in config.documents for _, secret in secret_nodes(document.kind, document.body)
    ]


def _walk(node: nodes.Node, steps: list[str]) -> Iterator[nodes.Scalar]:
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
            yield from _walk(node, rest)
        for child in children:
            yield from _walk(child, steps if step == "**" else rest)
    elif isinstance(node, nodes.Map) and step in node.entries:
        yield from _walk(node.entries[step], rest)
