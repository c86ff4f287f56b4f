"""The paths that a document's Redact method overwrites, found by following its statements.

Conditions are ignored, so a path is listed if any branch hides it. Any other statement that is not
understood is an error: passing over one could lose a secret.
"""

import re
from typing import NamedTuple

from . import gosource, structs

_SELECTOR = r"\w+(?:\.\w+|\[\w+\])*"
_INERT = re.compile(r"\}|(?:\} else )?if [^;]*\{|\} else \{|continue|return(?: \w+)?")
_CLOSURE = re.compile(
    r"^(\t+)\w+ := func\(\w+ (?:string|\[\]byte)\) (?:string|\[\]byte) \{$.*?^\1\}$", re.M | re.S
)
_OPEN_LIST = re.compile(r"(range \[\]\S+\{)\n(.*?),\n\t*\}", re.S)


class _Value(NamedTuple):
    """A place in the document, and its Go type as `scope` spells it."""

    path: str
    type: str
    scope: gosource.Declaration


_Variables = dict[str, list[_Value]]


class _NotUnderstoodError(Exception):
    pass


def paths(document: gosource.Type, redact: gosource.Function, catalog: structs.Catalog) -> list[str]:
    """List the paths that `redact` hides. `[]` and `*` stand for any item, and `?name` for a URL's parameter."""
    tracer = _Tracer(catalog)
    tracer.run(redact, {redact.receiver: [_Value("", document.name, document)]})
    if not tracer.hidden:
        raise gosource.UnreadableError(f"{redact}: found nothing that it hides", where=redact.where)
    return list(dict.fromkeys(path.removeprefix(".") for path in tracer.hidden))


class _Tracer:
    def __init__(self, catalog: structs.Catalog) -> None:
        self.hidden: list[str] = []
        self._catalog = catalog
        self._running: list[gosource.Function] = []

    def run(self, function: gosource.Function, variables: _Variables) -> None:
        if function in self._running:
            raise _NotUnderstoodError
        self._running.append(function)
        code = _OPEN_LIST.sub(lambda m: m[1] + " ".join(m[2].split()) + "}", _CLOSURE.sub("", function.code))
        blocks = [variables]
        for line in filter(None, map(str.strip, code.split("\n"))):
            if line.startswith("}") and len(blocks) > 1:
                blocks.pop()
            if line.endswith("{"):
                blocks.append(dict(blocks[-1]))
            try:
                self._statement(line, function, blocks[-1])
            except _NotUnderstoodError:
                raise gosource.UnreadableError(
                    f"{function}: cannot follow `{line}`", where=function.where
                ) from None
        self._running.pop()

    def _statement(self, line: str, function: gosource.Function, variables: _Variables) -> None:
        if _INERT.fullmatch(line) or re.fullmatch(
            r"for \w+ := range \S+ \{|\S+\.RawQuery = \w+\.Encode\(\)", line
        ):
            return
        if match := re.fullmatch(r"for \w+, (\w+) := range \[\]\S+?\{(.*)\} \{", line):
            variables[match[1]] = [v for item in match[2].split(", ") for v in self._select(item, variables)]
        elif match := re.fullmatch(r"for \w+, (\w+) := range (\S+) \{", line):
            variables[match[1]] = self._select(f"{match[2]}[i]", variables)
        elif match := re.fullmatch(rf"(\w+) := &?({_SELECTOR})(?:\.(?:DeepCopy|Query)\(\))?", line):
            variables[match[1]] = self._select(match[2], variables)
        elif match := re.fullmatch(r"(\w+[.\[][\w.\[\]]+) = .+", line):
            self.hidden += [value.path for value in self._select(match[1], variables)]
        elif match := re.fullmatch(r'(\w+)\.Set\("(\w+)", \w+\)', line):
            self.hidden += [f"{value.path}?{match[2]}" for value in self._select(match[1], variables)]
        elif match := re.fullmatch(rf"({_SELECTOR})\.(\w+)\(\w+\)", line):
            for value in self._select(match[1], variables):
                method = self._declared(value).method(match[2])
                if not method:
                    raise _NotUnderstoodError
                self.run(method, {method.receiver: [value]})
        elif (match := re.fullmatch(rf"(\w+)\(&?({_SELECTOR}), \w+\)", line)) and (
            helper := function.package.functions.get(match[1])
        ):
            self._call(helper, self._select(match[2], variables))
        else:
            raise _NotUnderstoodError

    def _call(self, helper: gosource.Function, values: list[_Value]) -> None:
        if any(value.type == "map[string]any" for value in values):
            # Free-form data has no fields to follow.
            inside = self._catalog.known.reviewed(helper, [helper])["hides"]
            self.hidden += [f"{value.path}.{path}" for value in values for path in inside]
        else:
            self.run(helper, {helper.parameters[0]: values})

    def _select(self, selector: str, variables: _Variables) -> list[_Value]:
        if not re.fullmatch(_SELECTOR, selector):
            raise _NotUnderstoodError
        variable, *steps = re.findall(r"\[\w+\]|\w+", selector)
        if variable not in variables:
            raise _NotUnderstoodError
        values = variables[variable]
        for step in steps:
            values = [self._item(value) if step[0] == "[" else self._field(value, step) for value in values]
        return values

    def _declared(self, value: _Value) -> gosource.Type:
        found = self._catalog.module.find_type(value.type.removeprefix("*"), value.scope)
        if isinstance(found, str):
            raise _NotUnderstoodError
        return found

    def _item(self, value: _Value) -> _Value:
        if match := re.fullmatch(r"(\[\]|map\[string\])(.+)", value.type):
            return _Value(value.path + ("[]" if match[1] == "[]" else ".*"), match[2], value.scope)
        named = self._declared(value)
        return self._item(_Value(value.path, named.code, named))

    def _field(self, value: _Value, name: str) -> _Value:
        struct = self._catalog.module.find_type(value.type.removeprefix("*"), value.scope)
        if isinstance(struct, str):
            for field in (self._catalog.known.foreign(struct) or {}).get("fields", ()):
                if field["name"] == name.lower():
                    return _Value(f"{value.path}.{field['name']}", "string", value.scope)
            raise _NotUnderstoodError
        for key, field, owner in self._catalog.members(struct):
            if field.name == name:
                return _Value(f"{value.path}.{key}" if key else value.path, field.type, owner)
        raise _NotUnderstoodError
