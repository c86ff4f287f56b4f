"""Read the `config.schema.json` that Talos publishes.

Much of it is written by hand in Go comments, and nothing holds it against the decoder. Compared with the tables of
v1.7 to v1.14 it errs in the ways that the comments here name, so only what was never wrong becomes a check.
`required`, ranges and most patterns are too strict, and are left out.
"""

import json
import re
from typing import Any

from ... import errors, limits
from .. import contract as contracts
from .. import schema as schemas
from . import outline

_WHERE_FROM = (
    "it is pkg/machinery/config/schemas/config.schema.json in siderolabs/talos; download the raw file"
)
_SCALARS = {"boolean": "bool", "integer": "number"}
# The patterns themselves refuse upper case, but each always stood on a field of one type.
_PATTERN_ENDINGS = {
    "s|m|h))|0)+$": "duration",
    "^[0-9a-f.:]+$": "ip",
    r"^[0-9a-f.:]+/\d{1,3}$": "prefix",
    "://": "url",
}
_WORD = re.compile(r"[!-{}~]{1,100}")  # printable, and with no `|`, which parts the words of a choice
_FIELD_NAME = re.compile(r"[\w.-]{1,100}", re.ASCII)


def read(text: str, file: str, contract: contracts.Contract | None = None) -> outline.Outline:
    """Outline every kind of a published schema. Its release is `contract`, or the one that it names."""
    try:
        schema = _as_object(json.loads(text))
    except json.JSONDecodeError as error:
        what = (
            "a web page, not JSON"
            if text.lstrip().startswith("<")
            else f"not JSON, or is cut off: {error.msg}"
        )
        where = errors.Location(file, 0 if text.lstrip().startswith("<") else error.lineno)
        raise errors.TalmError(f"this is {what}", where=where, hint=_WHERE_FROM) from None
    except (RecursionError, ValueError):  # nesting or a number that Python will not read
        schema = {}
    kinds = _Reader(_as_object(schema.get("$defs")), file).read_kinds(schema.get("oneOf"))
    if schemas.LEGACY not in kinds:
        message = "this is not the schema of Talos's machine config"
        raise errors.TalmError(message, where=errors.Location(file), hint=_WHERE_FROM)
    return outline.Outline(contract or _read_release(schema, file), dict(sorted(kinds.items())))


def _read_release(schema: dict[str, Any], file: str) -> contracts.Contract:
    if named := re.search(r"/(v1\.\d+)/", str(schema.get("$id"))):
        return contracts.parse(named[1], errors.Location(file))
    message, hint = "the schema does not say which Talos it is for", "name the release with --talos-version"
    raise errors.TalmError(message, where=errors.Location(file), hint=hint)


def _as_object(data: Any) -> dict[str, Any]:
    return data if isinstance(data, dict) else {}


def _as_list(data: Any) -> list[Any]:
    return data if isinstance(data, list) else []


def _list_words(rule: Any) -> list[str]:
    """Give the words that a rule allows, or none if it allows anything else."""
    rule = _as_object(rule)
    words = _as_list(rule.get("enum", [rule.get("const")]))
    return words if all(isinstance(word, str) and _WORD.fullmatch(word) for word in words) else []


def _name_target(rule: Any) -> str:
    return str(_as_object(rule).get("$ref", "")).removeprefix("#/$defs/")


class _Reader:
    def __init__(self, definitions: dict[str, Any], file: str) -> None:
        self._definitions, self._where = definitions, errors.Location(file)
        self._count = 0

    def read_kinds(self, roots: Any) -> outline.Kinds:
        kinds: outline.Kinds = {}
        for root in _as_list(roots):
            target = _name_target(root)
            properties = _as_object(_as_object(self._definitions.get(target)).get("properties"))
            fields = self._read_fields(properties, (target,))
            if "kind" not in fields and "machine" in fields:
                kinds[schemas.LEGACY] = fields
            fields = {key: shape for key, shape in fields.items() if key not in ("apiVersion", "kind")}
            versions = _list_words(properties.get("apiVersion")) or ["v1alpha1"]
            for name in _list_spellings(_list_words(properties.get("kind")), target):
                # A kind in two API versions takes the fields of both.
                earlier = kinds.get(name, {})
                both = dict.fromkeys([*outline.read_choice(earlier.get("apiVersion", "")), *versions])
                joined = {
                    key: each if earlier.get(key, each) == each else outline.ANY
                    for key, each in fields.items()
                }
                header: dict[str, outline.Shape] = {"apiVersion": outline.spell_choice(both)}
                kinds[name] = header | earlier | joined | header
        return kinds

    def _read_fields(self, properties: dict[str, Any], within: tuple[str, ...]) -> dict[str, outline.Shape]:
        return {
            key: self._read_shape(rule, within)
            for key, rule in properties.items()
            if _FIELD_NAME.fullmatch(key)
        }

    def _read_shape(self, given: Any, within: tuple[str, ...]) -> outline.Shape:
        """`within` has an entry for each level above: the name of its definition, or ""."""
        self._count += 1
        if self._count > limits.SCHEMA_FIELDS:
            raise limits.exceeded("the schema", limits.SCHEMA_FIELDS, "fields", self._where, hint=_WHERE_FROM)
        rule, target = _as_object(given), _name_target(given)
        if (target and target in within) or len(within) > limits.NESTING // 2:
            return outline.ANY
        within = (*within, target)
        if target:
            rule = _as_object(self._definitions.get(target))
        if "properties" in rule:
            # One that is written in place may be a list, or misname a field. One with no fields may be a URL.
            fields = self._read_fields(_as_object(rule["properties"]), within) if target else {}
            return fields if fields and rule.get("additionalProperties") is False else outline.ANY
        if words := _list_words(rule):
            return outline.spell_choice(words)
        match rule.get("type"):
            case "array":
                return [self._read_shape(rule.get("items"), within)]
            case "object":
                values = _as_object(rule.get("patternProperties")).get(".*", rule.get("additionalProperties"))
                item = self._read_shape(values, within)
                return outline.FREEFORM if item == outline.ANY else {outline.ANY_KEY: item}
            case "string":
                pattern = str(rule.get("pattern"))
                return next(
                    (name for end, name in _PATTERN_ENDINGS.items() if pattern.endswith(end)), "string"
                )
            case str(name):
                return _SCALARS.get(name, outline.ANY)
        options = [self._read_shape(each, within) for each in _as_list(rule.get("oneOf"))]
        return outline.TEXTS if options == ["string", ["string"]] else outline.ANY


def _list_spellings(named: list[str], definition: str) -> list[str]:
    """The schema has left `Config` off a kind's name. Its Go type had it, so both spellings count."""
    longer = [f"{name}Config" for name in named if f".{name}Config".lower() in definition.lower()]
    return [name for name in (*named, *longer) if re.fullmatch(r"[A-Z]\w*", name)]
