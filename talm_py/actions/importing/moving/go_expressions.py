"""One action of a Go template, such as `.Data.zone | default "a"`, as a Jinja expression."""

import json
import re
import types
from collections.abc import Callable, Mapping
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\s*("(?:\\.|[^"\\])*"|`[^`]*`|-?\d+(?:\.\d+)?(?![\w.])|\)(?:\.\w+)*|[(|]|\$\w*(?:\.\w+)*|(?:\.\w+)+|\.|\w+)"""
)
_WORDS = {"true": "true", "false": "false", "nil": "none"}
_TEXT_METHODS = {"hasPrefix": "startswith", "hasSuffix": "endswith", "splitList": "split"}
_TEXT_METHODS |= {"trimPrefix": "removeprefix", "trimSuffix": "removesuffix", "trimAll": "strip"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FILTERS = {
    name: name
    for name in [
        "quote",
        "squote",
        "upper",
        "lower",
        "trim",
        "b64enc",
        "b64dec",
        "sha256sum",
        "first",
        "last",
        "int",
    ]
}
_FILTERS |= {
    "toRawJson": "to_json",
    "len": "length",
    "toString": "unquoted",
    "toJson": "to_json",
    "toYaml": "to_yaml",
}
# Each function with a fixed number of arguments, in Go's order.
_FORMS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in _COMPARISONS.items()},
    **{name: f"{{1}}.{method}({{0}})" for name, method in _TEXT_METHODS.items()},
    **{name: f"{{0}} | {jinja}" for name, jinja in _FILTERS.items()},
    "not": "not {0}",
    "empty": "not {0}",
    "default": "{1} or {0}",
    "ternary": "{0} if {2} else {1}",
    "contains": "{0} in {1}",
    "has": "{0} in {1}",
    "hasKey": "{1} in {0}",
    "get": '{0}.get({1}, "")',
    "join": "{1} | join({0})",
    "replace": "{2} | replace({0}, {1})",
    "indent": "{1} | indent({0}, true)",
    "nindent": "{1} | nindent({0})",
    "add": "{0} | int + {1} | int",
    "sub": "{0} | int - {1} | int",
    "mul": "{0} | int * {1} | int",
    "add1": "{0} | int + 1",
    "atoi": "{0} | int",
    "regexMatch": "{1} | regex_match({0})",
    "semverCompare": "{1} | semver_compare({0})",
    "fail": "fail({0})",
}


class UnsupportedError(Exception):
    """The action has no translation. The message names the part that has none."""


class Expression(NamedTuple):
    """Jinja text. A `compound` one needs brackets to be part of another."""

    text: str
    compound: bool = False

    def __str__(self) -> str:
        return f"({self.text})" if self.compound else self.text


class Vocabulary(NamedTuple):
    """What a tool offers its templates: Jinja for each path such as `.Node.Host`, and for `env "NAME"`.

    `idioms` replace a translated call by the way that a person would write it.
    """

    paths: Mapping[str, str]
    env: Callable[[str], str] | None = None
    idioms: Mapping[str, str] = types.MappingProxyType({})


class Scope(NamedTuple):
    """What `.` and each `$name` mean at one place. No `dot` is the tool's own data."""

    vocabulary: Vocabulary
    dot: Expression | None
    variables: dict[str, str]


def translate(action: str, scope: Scope) -> Expression:
    """Translate a pipeline."""
    tokens, position = [], 0
    while action[position:].strip():
        if not (token := _TOKEN.match(action, position)):
            raise UnsupportedError("this syntax")
        tokens.append(token[1])
        position = token.end()
    result = _pipeline(tokens, scope)
    if tokens:
        raise UnsupportedError("an unmatched bracket")
    return result


def _pipeline(tokens: list[str], scope: Scope) -> Expression:
    piped: list[Expression] = []
    while True:
        is_call = bool(tokens) and tokens[0][0].isalpha() and tokens[0] not in _WORDS
        function = tokens.pop(0) if is_call else ""
        arguments = []
        while tokens and tokens[0][0] not in "|)":
            arguments.append(_operand(tokens, scope))
        arguments += piped
        if not function and len(arguments) != 1:
            raise UnsupportedError("a call of a method")
        piped = [_call(function, arguments, scope) if function else arguments[0]]
        if not tokens or tokens[0] != "|":
            return piped[0]
        tokens.pop(0)


def _operand(tokens: list[str], scope: Scope) -> Expression:
    token = tokens.pop(0)
    if token == "(":
        inner = _pipeline(tokens, scope)
        if not tokens:
            raise UnsupportedError("an unmatched bracket")
        return _follow(inner, tokens.pop(0).split(".")[1:])
    if token[0] == "`":
        return Expression(json.dumps(token[1:-1], ensure_ascii=False))
    if token[0] in '"-' or token[0].isdigit() or token in _WORDS:
        return Expression(_WORDS.get(token, token))
    head, *keys = token.removesuffix(".").split(".")
    if head in scope.variables:
        return _follow(Expression(scope.variables[head]), keys)
    if head not in ("", "$"):
        raise UnsupportedError(f"`{head}`")
    if scope.dot and not head:
        return _follow(scope.dot, keys)
    for length in range(len(keys), 0, -1):
        if jinja := scope.vocabulary.paths.get("." + ".".join(keys[:length])):
            return _follow(Expression(jinja), keys[length:])
    raise UnsupportedError(f"`{token}`")


def _follow(start: Expression, keys: list[str]) -> Expression:
    steps = "".join(f".{key}" if key.isidentifier() else f'["{key}"]' for key in keys)
    return Expression(f"{start}{steps}") if keys else start


def _call(function: str, arguments: list[Expression], scope: Scope) -> Expression:
    form, count = _FORMS.get(function, ""), len(arguments)
    if form and count == len(set(re.findall(r"\{\d\}", form))):
        text = form.format(*arguments)
        return Expression(scope.vocabulary.idioms.get(text, text), not form.endswith(")") or " | " in form)
    first, rest = str(arguments[0]) if arguments else "", [each.text for each in arguments[1:]]
    if function in ("and", "or", "coalesce") and rest:
        return Expression((" and " if function == "and" else " or ").join(map(str, arguments)), True)
    if function == "eq" and rest:
        return Expression(f"{first} in [{', '.join(rest)}]", True)
    if function == "list":
        return Expression(f"[{', '.join(each.text for each in arguments)}]")
    if function == "dict" and not arguments:
        return Expression("{}")
    if function == "index" and rest:
        # Go gives nothing for a key that is not there, and fails for a position.
        return Expression(first + "".join(f"[{key}]" if key.isdigit() else f".get({key})" for key in rest))
    if function == "dig" and count > 2:
        *path, last, otherwise, holder = arguments
        sections = "".join(f".get({key}, {{}})" for key in path)
        return Expression(f"{holder}{sections}.get({last}, {otherwise})")
    if function == "printf" and re.fullmatch(r'"(?:[^%]|%[svd%]|%0?\d+d)*"', first):
        return Expression(f"{first.replace('%v', '%s')} | format({', '.join(rest)})", True)
    if function == "env" and scope.vocabulary.env and not rest and re.fullmatch(r'"[A-Za-z_]\w*"', first):
        return Expression(scope.vocabulary.env(first[1:-1]))
    raise UnsupportedError(f"this use of `{function}`" if form else f"the function `{function}`")
