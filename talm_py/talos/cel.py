"""Talos's CEL expressions: checking one, evaluating a disk or link selector, and quoting text for one.

cel-python is slow to import and most configs hold no CEL, so it is imported where it is used.
"""

import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from .. import errors
from . import cel_scopes
from . import contract as contracts

Scope = cel_scopes.Scope
Spec = Mapping[str, Any]

_MAX_LENGTH = 100_000
_QUOTED = r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_TRAILING_COMMA = re.compile(_QUOTED + r"|,(?=\s*[\]}])")
_OPTIONAL_SYNTAX = re.compile(r"[.\[{,]\s*\?")

# A LinkStatus spec's keys, where they are not the camel case of the protobuf names.
_LINK_KEYS = {
    "pciid": "pciID",
    "product_id": "productID",
    "vendor_id": "vendorID",
    "speed_megabits": "speedMbit",
}
_OPERATIONAL_STATES = ("unknown", "notPresent", "down", "lowerLayerDown", "testing", "dormant", "up")
_LINK_ENUMS = {
    "type": {
        "ether": 1,
        "infiniband": 32,
        "ppp": 512,
        "ipip": 768,
        "tunnel6": 769,
        "loopback": 772,
        "sit": 776,
    }
    | {"nohdr": 65534, "void": 65535},
    "operational_state": {name: number for number, name in enumerate(_OPERATIONAL_STATES)},
    "port": {"AUI": 1, "MII": 2, "Fibre": 3, "BNC": 4, "DirectAttach": 5, "None": 239, "Other": 255},
    "duplex": {"Full": 1, "Unknown": 255},
}
_LINK_FLAGS = ["UP", "BROADCAST", "DEBUG", "LOOPBACK", "POINTTOPOINT", "NOTRAILERS", "RUNNING", "NOARP"]
_LINK_FLAGS += ["PROMISC", "ALLMULTI", "MASTER", "SLAVE", "MULTICAST", "PORTSEL", "AUTOMEDIA", "DYNAMIC"]
_LINK_FLAGS += ["LOWER_UP", "DORMANT", "ECHO"]


class Fault(NamedTuple):
    """What is wrong with an expression. `complaint` completes a sentence about it, and quotes none of it."""

    complaint: str
    hint: str | None = None


def quote(text: str) -> str:
    """Write the CEL string literal that means `text`."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", escaped) + '"'


def glob(pattern: str, text: str) -> bool:
    """Tell whether a text matches a pattern. Talos's globs know only `*`."""
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return pattern == text
    text = text.removeprefix(first)
    for part in filter(None, rest[:-1]):
        _, found, text = text.partition(part)
        if not found:
            return False
    return text.endswith(rest[-1])


@functools.lru_cache(maxsize=4096)
def check(expression: str, scope: Scope, contract: contracts.Contract = contracts.NEWEST) -> Fault | None:
    """Tell why Talos would not compile an expression, or return None if it would."""
    from celpy import celparser

    from . import cel_types

    environment = cel_scopes.environment(scope, contract)
    if len(expression) > _MAX_LENGTH:
        return Fault("is too long for a CEL expression")
    try:
        result = cel_types.Checker(environment).type_of(_parse(expression), environment.variables)
    except celparser.CELParseError as failure:
        if environment.optionals and _OPTIONAL_SYNTAX.search(expression):
            return None  # `a.?b` and `a[?b]` are beyond cel-python's grammar, so the node is the judge
        return Fault("is not valid CEL" + (f", from column {failure.column}" if failure.column else ""))
    except cel_types.MistypedError as failure:
        return Fault(failure.complaint, failure.hint)
    except RecursionError:
        return Fault("is nested too deeply")
    if result != environment.result:
        return Fault(f"must give a {environment.result}, not a {cel_types.spell(result)}")
    return None


def disk_matches(expression: str, disk: Spec, *, system_disk: bool = False) -> bool:
    """Tell whether a selector picks the disk that has this Disk spec."""
    return _evaluate(
        expression, Scope.DISK, _disk_variables(disk) | {"system_disk": _value(system_disk, "bool")}
    )


def blank_disk_matches(expression: str, disk: Spec) -> bool:
    """Tell whether a volume selector picks the disk with this Disk spec, taken to have nothing on it."""
    volume = {key: disk.get(key) for key in ("dev_path", "size", "pretty_size", "sector_size", "io_size")}
    variables = {"volume": _message("Volume", volume | {"type": "disk"}), "volume_id": _value("", "string")}
    return _evaluate(expression, Scope.VOLUME, _disk_variables(disk) | variables)


def _disk_variables(disk: Spec) -> dict[str, Any]:
    return {"disk": _message("Disk", disk)} | {
        name: _value(size, "uint") for name, size in cel_scopes.UNITS.items()
    }


def _message(name: str, spec: Spec) -> Any:
    return _value({key: _value(spec.get(key), of) for key, of in cel_scopes.MESSAGES[name].items()}, "dyn")


def link_matches(expression: str, link: Spec) -> bool:
    """Tell whether a selector picks the link with this LinkStatus spec. Talos offers it only physical links."""
    subject = {name: _value(_link_field(link, name), of) for name, of in cel_scopes.MESSAGES["Link"].items()}
    return _evaluate(expression, Scope.LINK, {"link": _value(subject, "dyn")})


def _link_field(link: Spec, name: str) -> Any:
    value = link.get(_LINK_KEYS.get(name) or re.sub("_(.)", lambda match: match[1].upper(), name))
    if name == "flags":
        return sum(1 << bit for bit, flag in enumerate(_LINK_FLAGS) if flag in str(value).split(","))
    return _LINK_ENUMS[name].get(str(value), 0) if name in _LINK_ENUMS else value


def _value(data: Any, of: cel_scopes.Type) -> Any:
    """Convert data to a CEL value. As in protobuf, a field that is not set is its type's zero."""
    from celpy import celtypes

    match of:
        case "uint":
            return celtypes.UintType(data or 0)
        case "int":
            return celtypes.IntType(data or 0)
        case "bool":
            return celtypes.BoolType(bool(data))
        case "string":
            return celtypes.StringType("" if data is None else str(data))
        case "bytes":
            return celtypes.BytesType(bytes.fromhex(str(data or "").replace(":", "")))
        case "dyn":
            return celtypes.MapType({celtypes.StringType(key): item for key, item in (data or {}).items()})
    return celtypes.ListType(_value(item, "string") for item in data or ())


@functools.cache
def _library() -> Any:
    import celpy

    return celpy.Environment()


@functools.lru_cache(maxsize=256)
def _parse(expression: str) -> Any:
    # CEL allows a comma after the last item of a list or map, and cel-python's grammar does not.
    return _library().compile(_TRAILING_COMMA.sub(lambda match: match[1] or " ", expression))


def _evaluate(expression: str, scope: Scope, variables: dict[str, Any]) -> bool:
    from celpy import evaluation

    if fault := check(expression, scope):
        raise errors.TalmError(f"the selector {fault.complaint}", hint=fault.hint)
    functions = {
        "glob": lambda pattern, text: _value(glob(str(pattern), str(text)), "bool"),
        "mac": lambda address: _value(bytes(address).hex(":"), "string"),
    }
    try:
        return bool(_library().program(_parse(expression), functions=functions).evaluate(variables))
    except evaluation.CELEvalError:
        hint = "look for an index past the end of a list, a division by zero or a bad regular expression"
        raise errors.TalmError(f"the selector fails on a {scope.name.lower()}", hint=hint) from None
