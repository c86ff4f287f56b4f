"""Helm's `--set` grammar, in its five forms. Errors never repeat a value, which may be a secret."""

import json
import re
from collections.abc import Callable, Iterator

from .. import errors, limits
from ..yamltree import nodes

# Lowest precedence first, each with the Chart.yaml key for its standing entries.
FORMS = {
    "--set-json": "jsonValues",
    "--set": "values",
    "--set-string": "stringValues",
    "--set-file": "fileValues",
    "--set-literal": "literalValues",
}
_NAME = re.compile(r"((?:\\.|[^\\.\[=,])+)((?:\[\d{1,9}\])*)([.=])", re.DOTALL)
_VALUE = re.compile(r"(?:\\.|[^\\,])*", re.DOTALL)
_LIST = re.compile(r"\{((?:\\.|[^\\}])*)\}", re.DOTALL)
_INTEGER = re.compile(r"0|[-+]?[1-9][0-9]{0,17}")
_WORDS: dict[str, object] = {"true": True, "false": False, "null": None, "[]": []}


def parse(
    form: str, text: str, where: errors.Location, read: Callable[[str], str]
) -> Iterator[tuple[nodes.Path, object]]:
    """Give the path and value of each assignment in one argument. An empty path is a whole JSON object."""
    if form == "--set-json" and text.lstrip().startswith("{"):
        value, end = _json(text, 0, where)
        if text[end:].strip():
            raise errors.TalmError("there is text after the JSON object", where=where)
        yield (), value
        return
    position = 0
    while position < len(text):
        path, position = _path(text, position, where)
        if form == "--set-literal":
            value, position = text[position:], len(text)
        elif form == "--set-json":
            value, position = _json(text, position, where)
        elif text.startswith("{", position):
            braces = _LIST.match(text, position)
            if not braces:
                raise errors.TalmError(
                    f"the list for `{nodes.spell_path(path)}` has no closing `}}`", where=where
                )
            items = re.findall(r"((?:\\.|[^\\,])*),", braces[1] + ",", re.DOTALL) if braces[1] else []
            value, position = [_scalar(form, item, read) for item in items], braces.end()
        else:
            end = next(_VALUE.finditer(text, position)).end()
            value, position = _scalar(form, text[position:end], read), end
        if text[position : position + 1] not in ("", ","):
            raise errors.TalmError(
                f"expected a comma after the value of `{nodes.spell_path(path)}`", where=where
            )
        position += 1
        yield path, value


def _path(text: str, position: int, where: errors.Location) -> tuple[nodes.Path, int]:
    path: list[str | int] = []
    while step := _NAME.match(text, position):
        path += [_unescape(step[1]), *map(int, re.findall(r"\d+", step[2]))]
        position = step.end()
        if any(isinstance(part, int) and part > limits.SET_INDEX for part in path):
            hint = "an index is a place in the list, counted from 0"
            raise limits.exceeded("a list index", limits.SET_INDEX, "items", where, hint=hint)
        if len(path) > limits.NESTING:
            raise limits.too_deep(where)
        if step[3] == "=":
            return tuple(path), position
    hint = (
        r"write key=value, as in a.b=1,c[0]=x,d={x,y}; escape a comma in a value, or a dot in a key, with \ "
    )
    raise errors.TalmError(f"expected `key=` at character {position + 1}", where=where, hint=hint.strip())


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)


def _scalar(form: str, escaped: str, read: Callable[[str], str]) -> object:
    text = _unescape(escaped)
    if form != "--set":
        return read(text) if form == "--set-file" else text
    return int(text) if _INTEGER.fullmatch(text) else _WORDS.get(text.lower(), text)


def _json(text: str, position: int, where: errors.Location) -> tuple[object, int]:
    start = len(text) - len(text[position:].lstrip())
    try:
        value, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        hint = """write key='"text"', key='[1,2]' or a whole object"""
        raise errors.TalmError(f"not valid JSON from character {start + 1}", where=where, hint=hint) from None
    if _depth(value, 0) > limits.NESTING:
        raise limits.too_deep(where)
    return value, len(text) - len(text[end:].lstrip())


def _depth(value: object, depth: int) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return (
        depth
        if depth > limits.NESTING
        else max((_depth(child, depth + 1) for child in children), default=depth)
    )


def assign(tree: nodes.Node | None, path: nodes.Path, value: nodes.Node) -> nodes.Node:
    """Copy a tree with a value set at a path. A list that is too short is filled with nulls."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        entries = tree.entries if isinstance(tree, nodes.Map) else {}
        return nodes.Map(entries | {step: assign(entries.get(step), rest, value)}, value.source, value.line)
    items = list(tree.items) if isinstance(tree, nodes.Seq) else []
    items += [nodes.build(None, value.source, value.line)] * (step + 1 - len(items))
    items[step] = assign(items[step], rest, value)
    return nodes.Seq(items, value.source, value.line)
