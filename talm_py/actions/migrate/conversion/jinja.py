"""Convert the YAML of a `.j2` patch around its Jinja."""

import re
from collections.abc import Callable
from typing import NamedTuple

from .... import errors
from ....secrets import references
from . import convert

_EXPRESSION = re.compile(r"\{\{-?(.*?)-?\}\}", re.DOTALL)
_BEFORE_VALUE = re.compile(r"(?:^ *- +|: +)$")
_AFTER_VALUE = re.compile(r"\s*(\s#.*)?")
_STATEMENT_LINE = re.compile(r"\s*(\{%.*%\}|\{#.*#\})?\s*")
_VALUE_MARK = re.compile(rf"{references.REF} jinja(\d+)value(?: \| (pem|not))?(?![\w.])")
_PART_MARK = re.compile(r"jinja(\d+)part")
_FILTERS = {None: "{}", "pem": "({}) | b64dec", "not": "not ({})"}
_ROLE_GUARD = '{{% if MachineType == "controlplane" %}}\n---\n{}{{% endif %}}\n'


class Attempt(NamedTuple):
    """A converted template. It `is_certain` if each expression is a whole value, which was moved unread."""

    text: str
    notes: list[errors.Problem]
    is_certain: bool


def as_template(converted: convert.Converted) -> str:
    """Join a converted text and its documents for control planes into one `.j2` patch."""
    text = converted.text.strip("\n")
    guarded = _ROLE_GUARD.format(converted.controlplane) if converted.controlplane else ""
    return (text and f"{text}\n") + guarded


def convert_template(template: str, convert_text: Callable[[str], convert.Converted]) -> Attempt | None:
    """Convert a template, and keep its `{{ }}`. None if it has statements other than at its start and end."""
    lines = template.splitlines(keepends=True)
    inner = [at for at, line in enumerate(lines) if not _STATEMENT_LINE.fullmatch(line)] or [0]
    head, body, tail = lines[: inner[0]], "".join(lines[inner[0] : inner[-1] + 1]), lines[inner[-1] + 1 :]
    expressions: list[str] = []

    def mark(found: re.Match[str]) -> str:
        before, after = body[: found.start()].rpartition("\n")[2], body[found.end() :].partition("\n")[0]
        expressions.append(found[1].strip())
        if _BEFORE_VALUE.search(before) and _AFTER_VALUE.fullmatch(after):
            # The conversion moves a reference unread, and stops where it would have to know the value.
            return f"{references.REF} jinja{len(expressions) - 1}value"
        return f"jinja{len(expressions) - 1}part"

    def restore(found: re.Match[str], change: str | None = None) -> str:
        return f"{{{{ {_FILTERS[change].format(expressions[int(found[1])])} }}}}"

    marked = _EXPRESSION.sub(mark, body)
    if "{%" in marked or "{#" in marked:
        return None
    converted = convert_text("\n" * len(head) + marked)
    text = _PART_MARK.sub(
        restore, _VALUE_MARK.sub(lambda each: restore(each, each[2]), as_template(converted))
    )
    if re.search(r"jinja\d+value", text):  # it went into a name, or was taken apart
        return None
    return Attempt("".join([*head, text, *tail]), converted.notes, not _PART_MARK.search(marked))
