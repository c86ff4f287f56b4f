"""CEL's static typing, over the parse tree of cel-python, which itself checks types only as it evaluates."""

import re
from collections.abc import Iterable
from typing import Any

from . import cel_scopes, decode

Type = cel_scopes.Type
_Variables = dict[str, Type]

# "A" and "B" stand for any type, the same one throughout a signature.
_LIST, _MAP, _OPTIONAL = ("list", "A"), ("map", "A", "B"), ("optional", "A")
_NUMBERS = ("int", "uint", "double")
_ORDERED = (*_NUMBERS, "bool", "string", "bytes", "duration", "timestamp")


def _closed(*types: Type) -> list[cel_scopes.Signature]:
    return [(each, each, each) for each in types]


def _casts(result: str, *sources: str) -> list[cel_scopes.Signature]:
    return [(source, result) for source in (result, *sources)]


_SIZES: list[cel_scopes.Signature] = [(each, "int") for each in ("string", "bytes", _LIST, _MAP)]
_CLOCK_PARTS = ("Hours", "Minutes", "Seconds", "Milliseconds")
_DATE_PARTS = ("FullYear", "Month", "Date", "DayOfMonth", "DayOfWeek", "DayOfYear")
_DATE: list[cel_scopes.Signature] = [("timestamp", "int"), ("timestamp", "string", "int")]
# A method is listed with a leading dot, and its receiver as the first argument.
_STANDARD: dict[str, list[cel_scopes.Signature]] = {
    **{name: [(each, each, "bool") for each in _ORDERED] for name in ("<", "<=", ">", ">=")},
    **{name: [("A", "A", "bool")] for name in ("==", "!=")},
    **{name: _closed("bool") for name in ("&&", "||")},
    **{name: _closed(*_NUMBERS) for name in "*/"},
    "%": _closed("int", "uint"),
    "+": [
        *_closed(*_NUMBERS, "string", "bytes", "duration", _LIST),
        ("timestamp", "duration", "timestamp"),
        ("duration", "timestamp", "timestamp"),
    ],
    "-": [
        *_closed(*_NUMBERS, "duration"),
        ("timestamp", "timestamp", "duration"),
        ("timestamp", "duration", "timestamp"),
        ("int", "int"),
        ("double", "double"),
    ],
    "!": [("bool", "bool")],
    "?:": [("bool", "A", "A", "A")],
    "in": [("A", _LIST, "bool"), ("A", _MAP, "bool")],
    "[]": [(_LIST, "int", "A"), (_MAP, "A", "B")],
    "size": _SIZES,
    ".size": _SIZES,
    **{
        name: [("string", "string", "bool")]
        for name in ("matches", ".matches", ".contains", ".startsWith", ".endsWith")
    },
    "int": _casts("int", *_NUMBERS, "string", "timestamp", "duration"),
    "uint": _casts("uint", *_NUMBERS, "string"),
    "double": _casts("double", *_NUMBERS, "string"),
    "string": _casts("string", *_ORDERED),
    "bytes": _casts("bytes", "string"),
    "bool": _casts("bool", "string"),
    "duration": _casts("duration", "string"),
    "timestamp": _casts("timestamp", "string", "int"),
    "dyn": [("A", "dyn")],
    "type": [("A", "type")],
    **{f".get{part}": _DATE for part in _DATE_PARTS},
    **{f".get{part}": [*_DATE, ("duration", "int")] for part in _CLOCK_PARTS},
}
_OPTIONALS: dict[str, list[cel_scopes.Signature]] = {
    ".hasValue": [(_OPTIONAL, "bool")],
    ".value": [(_OPTIONAL, "A")],
    ".orValue": [(_OPTIONAL, "A", "A")],
    ".or": _closed(_OPTIONAL),
    ".of": [("optional", "A", _OPTIONAL)],
    ".ofNonZeroValue": [("optional", "A", _OPTIONAL)],
    ".none": [("optional", ("optional", "dyn"))],
    ".first": [(_LIST, _OPTIONAL)],
    ".last": [(_LIST, _OPTIONAL)],
}
_TYPE_NAMES = (*_NUMBERS, "bool", "string", "bytes", "list", "map", "null_type", "type")
_LITERALS = {
    "INT": "int",
    "UINT": "uint",
    "FLOAT": "double",
    "BYTES": "bytes",
    "BOOL": "bool",
    "NULL": "null",
}
_OPERATORS = {"conditionalor": "||", "conditionaland": "&&", "expr": "?:", "member_index": "[]"}
_OPERATORS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=", "in": "in"}
_OPERATORS |= {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "not": "!", "neg": "-"}
_PREDICATES = ("all", "exists", "exists_one")
_ESCAPE = re.compile(
    r"""\\([abfnrtv"'`?\\]|[0-3][0-7]{2}|[xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"""
)


class MistypedError(Exception):
    """An expression has no valid type. It names only what Talos defines, so no piece of the expression shows."""

    def __init__(self, complaint: str, hint: str | None = None) -> None:
        super().__init__(complaint)
        self.complaint, self.hint = complaint, hint


def spell(of: Type) -> str:
    """Write a type as CEL does, such as `list(string)`."""
    return of if isinstance(of, str) else f"{of[0]}({', '.join(map(spell, of[1:]))})"


class Checker:
    """Works out the types of expressions in one environment."""

    def __init__(self, environment: cel_scopes.Environment) -> None:
        self._environment = environment
        self._functions = _STANDARD | environment.functions | (_OPTIONALS if environment.optionals else {})

    def type_of(self, tree: Any, variables: _Variables) -> Type:
        """Return the type of a parse tree. Raises MistypedError."""
        rule, parts = str(tree.data), tree.children
        match rule:
            case "literal":
                return _literal(parts[0])
            case "ident" | "dot_ident":
                return self._variable(parts[0], variables)
            case "member_dot":
                return self._field(self.type_of(parts[0], variables), parts[1])
            case "ident_arg" | "dot_ident_arg":
                return self._function(parts[0], _arguments(parts[1:]), variables)
            case "member_dot_arg":
                return self._method(
                    self.type_of(parts[0], variables), parts[1], _arguments(parts[2:]), variables
                )
            case "list_lit":
                return ("list", _common(self._types(_arguments(parts), variables)))
            case "map_lit":
                pairs = self._types(_arguments(parts), variables)
                return ("map", _common(pairs[::2]), _common(pairs[1::2]))
            case "member_object":
                return "dyn"
            case "unary" if len(parts) == 2 and parts[1].children[0].data == parts[0].data:
                return self.type_of(parts[1].children[1], variables)  # Talos's parser drops `!!` and `--`
        if len(parts) == 1:
            return self.type_of(parts[0], variables)
        if rule in _OPERATORS:
            return self._call(_OPERATORS[rule], self._types(parts, variables))
        # The grammar hangs the left operand, if any, under a node that is named after the operator.
        operator = _OPERATORS[parts[0].data.rpartition("_")[2]]
        return self._call(operator, self._types([*parts[0].children, parts[1]], variables))

    def _types(self, trees: Iterable[Any], variables: _Variables) -> list[Type]:
        return [self.type_of(tree, variables) for tree in trees]

    def _variable(self, name: Any, variables: _Variables) -> Type:
        if name in variables:
            return variables[name]
        if name in _TYPE_NAMES:
            return "type"
        if name == "optional" and self._environment.optionals:
            return "optional"
        if name == "talos":  # the root of the full names of enum values
            return "dyn"
        subjects = [known for known in self._environment.variables if known not in cel_scopes.UNITS]
        hint = decode.suggest(name, variables) or f"text needs quotes; the variables are {_some(subjects)}"
        raise MistypedError(f"uses an unknown variable at column {name.column}", hint)

    def _field(self, holder: Type, name: Any) -> Type:
        if holder == "dyn" or holder[0] == "map":
            return "dyn" if holder == "dyn" else holder[2]
        known = self._environment.messages.get(spell(holder), {})
        if name not in known:
            hint = decode.suggest(name, known) or (f"the fields are {', '.join(known)}" if known else None)
            if name in cel_scopes.MESSAGES.get(spell(holder), {}):
                hint = "a later Talos release has it"
            raise MistypedError(f"reads a field that a {spell(holder)} lacks, at column {name.column}", hint)
        return known[name]

    def _function(self, name: Any, arguments: list[Any], variables: _Variables) -> Type:
        if name == "has" and len(arguments) == 1 and _innermost(arguments[0]).data == "member_dot":
            self.type_of(arguments[0], variables)
            return "bool"
        return self._call(self._known(str(name), name), self._types(arguments, variables))

    def _method(self, receiver: Type, name: Any, arguments: list[Any], variables: _Variables) -> Type:
        is_macro = name in (*_PREDICATES, "filter", "map", "optMap", "optFlatMap")
        if not is_macro or not (len(arguments) == 2 or (len(arguments), name) == (3, "map")):
            return self._call(self._known(f".{name}", name), [receiver, *self._types(arguments, variables)])
        variable = _innermost(arguments[0])
        holders = ("optional",) if name.startswith("opt") else ("list", "map")
        if variable.data != "ident" or (receiver != "dyn" and receiver[0] not in holders):
            raise MistypedError(f"must call `{name}` on a {holders[0]}, with a variable's name first")
        item = "dyn" if receiver == "dyn" else receiver[1]
        *tests, last = self._types(arguments[1:], variables | {str(variable.children[0]): item})
        if any(
            test not in ("bool", "dyn") for test in ([last] if name in (*_PREDICATES, "filter") else tests)
        ):
            raise MistypedError(f"gives `{name}` a condition that is not true or false")
        results = {
            "filter": ("list", item),
            "map": ("list", last),
            "optMap": ("optional", last),
            "optFlatMap": last,
        }
        return results.get(name, "bool")

    def _known(self, function: str, token: Any) -> str:
        if function not in self._functions:
            hint = decode.suggest(function, self._functions)
            raise MistypedError(f"calls an unknown function at column {token.column}", hint)
        return function

    def _call(self, function: str, arguments: list[Type]) -> Type:
        results = []
        for *wanted, result in self._functions[function]:
            bound: _Variables = {}
            pairs = zip(wanted, arguments, strict=False)
            if len(wanted) == len(arguments) and all(_fits(one, other, bound) for one, other in pairs):
                results.append(_filled(result, bound))
        if not results:
            mixed = {"int", "uint"} <= set(arguments)
            given = " and ".join(map(spell, arguments)) or "nothing"
            raise MistypedError(
                f"applies `{function.removeprefix('.')}` to {given}",
                "sizes and units are unsigned: write numbers as in `100u * GB`" if mixed else None,
            )
        return _common(results)


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (" and others" if len(names) > 8 else "")


def _arguments(optional_list: list[Any]) -> list[Any]:
    return list(optional_list[0].children) if optional_list else []


def _innermost(tree: Any) -> Any:
    while len(tree.children) == 1 and hasattr(tree.children[0], "data") and tree.data != "list_lit":
        tree = tree.children[0]
    return tree


def _literal(token: Any) -> Type:
    of = _LITERALS.get(token.type.removesuffix("_LIT"), "string")
    if of in ("string", "bytes") and token[0] not in "rR" and "\\" in _ESCAPE.sub("", token):
        hint = 'double the backslash, or write a raw string: r"..."'
        raise MistypedError(f"has an unknown escape in the text at column {token.column}", hint)
    if of == "double" and re.search(r"\.(?![0-9])", token):
        raise MistypedError(f"has a number with no digit after its point, at column {token.column}")
    if of in ("int", "uint"):
        digits = token.rstrip("uU")
        number = int(digits[:40], 16 if "x" in digits else 10)
        if number not in (range(2**64) if of == "uint" else range(-(2**63), 2**63)):
            raise MistypedError(f"has a number out of range at column {token.column}")
    return of


def _common(types: list[Type]) -> Type:
    return types[0] if len(set(types)) == 1 else "dyn"


def _fits(wanted: Type, given: Type, bound: _Variables) -> bool:
    if wanted in ("A", "B"):
        earlier = bound.setdefault(str(wanted), given)
        if given == "dyn":
            bound[str(wanted)] = given
        return _fits(earlier, given, bound)
    if "null" in (wanted, given):
        nullable = ("null", "dyn", "duration", "timestamp", *cel_scopes.MESSAGES)
        return all(each in nullable or each[0] == "optional" for each in (wanted, given))
    if isinstance(wanted, tuple) and isinstance(given, tuple) and wanted[0] == given[0]:
        return all(_fits(one, other, bound) for one, other in zip(wanted[1:], given[1:], strict=True))
    return wanted == given or "dyn" in (wanted, given)


def _filled(of: Type, bound: _Variables) -> Type:
    if isinstance(of, tuple):
        return tuple(_filled(part, bound) for part in of)
    return bound.get(of, "dyn") if of in ("A", "B") else of
