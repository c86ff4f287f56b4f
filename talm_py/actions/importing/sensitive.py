"""Find the secrets in a document: Talos's own secret fields, and credentials in free-form ones."""

import base64
import re
from collections.abc import Iterator

from ...compose import masking
from ...secrets import fields
from ...yamltree import nodes

_WORD = (
    r"(?:passw(?:or)?d|passphrase|(?<![a-z])(?:pass|pwd|psk|pat)|secret|token|credentials?|authorization|cookie"
    r"|(?<![a-z])auth|(?:api|auth|access|private|secret|preshared|license|encryption|client|setup)[-_.]?key"
    r"|key[-_]?data)s?"
)
_NAME = re.compile(rf"(?i){_WORD}$")
# An empty value, a switch, a path, a variable or the start of a structure is no credential.
_HARMLESS = r"""(?:true|false|null|yes|no)\b|/[\w.-]+/|\$[({A-Z]|[{\[]"""
_HARMLESS_VALUE = re.compile(rf"(?i){_HARMLESS}|$")
_IN_TEXT = re.compile(
    "|".join(
        [
            r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY|AGE-SECRET-KEY-1",
            r"""\bkind["']?[ \t]*:[ \t]*["']?Secret\b""",
            r"://[^/\s@]+@",
            r"[?&](?:key|sig|[\w-]{0,30}signature)=[^&\s]",
            r"\b(?:Bearer|Basic) [\w.~+/-]{12,}",
            rf"""{_WORD}["']?[ \t]*[:=][ \t]*["']?(?!{_HARMLESS})[^\s"']""",
            rf"""{_WORD}["']?,?\s+["']?value["']?:[ \t]*\S""",
            r"^[ \t]*(?:machine \S+ login \S+ )?password[ \t]+\S+[ \t]*$",
            r"^MONITOR \S+ \d+ \S+ \S+",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)
_ENVIRONMENTS = ("env", "environment", "variables")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-][\w+/=-]{19,}")
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")


def found_in(document: nodes.Node) -> list[tuple[nodes.Path, nodes.Scalar]]:
    """Each scalar that is or holds a secret."""
    secret = {id(node) for node, _ in fields.secret_nodes(masking.kind_of(document), document)}
    secret |= set(map(id, _by_neighbours(document)))
    return [
        (path, leaf)
        for path, leaf in nodes.leaves(document)
        if isinstance(leaf, nodes.Scalar)
        and leaf.tag is None
        and leaf.text
        and "$patch" not in path
        and (id(leaf) in secret or _looks_secret(path, leaf))
    ]


def _by_neighbours(document: nodes.Node) -> Iterator[nodes.Node]:
    """Kubernetes objects say in one key what another holds."""
    for holder in (node for node in nodes.walk(document) if isinstance(node, nodes.Map)):
        value = holder.entries.get("value")
        if isinstance(value, nodes.Scalar) and _is_secret_variable(holder.text("name"), value.text):
            yield value
        if holder.text("kind") == "Secret":
            for key in holder.entries.keys() & {"data", "stringData"}:
                yield from nodes.walk(holder.entries[key])


def _looks_secret(path: nodes.Path, leaf: nodes.Scalar) -> bool:
    if not isinstance(leaf.value, str):
        return False
    keys = [step for step in path if isinstance(step, str)]
    name, section = keys[-1] if keys else "", keys[-2] if len(keys) > 1 else ""
    if section.lower().endswith("headers"):
        return name.lower() not in _PLAIN_HEADERS
    if name in _ENVIRONMENTS and _is_secret_variable(*leaf.text.partition("=")[::2]):
        return True
    if section in _ENVIRONMENTS and name != "name" and _is_secret_variable(name, leaf.text):
        return True
    if isinstance(path[-1], str) and _NAME.search(name) and not _HARMLESS_VALUE.match(leaf.text):
        return True
    return bool(_IN_TEXT.search(leaf.text) or _IN_TEXT.search(_decoded(leaf.text)))


def _is_secret_variable(name: str, value: str) -> bool:
    named = _NAME.search(name) or name.upper().endswith("_KEY")
    return bool((named or _RANDOM.fullmatch(value)) and not _HARMLESS_VALUE.match(value))


def _decoded(text: str) -> str:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode()
    except ValueError:
        return ""
