"""Which links and disks a selector picks, in the legacy form and in CEL."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from .. import errors
from ..talos import literals
from ..yamltree import nodes

Spec = dict[str, Any]

_LINK_GLOBS = {
    "hardwareAddr": "hardwareAddr",
    "permanentAddr": "permanentAddr",
    "pciID": "pciID",
    "driver": "driver",
    "busPath": "busPath",
}
_DISK_GLOBS = {key: key for key in ("uuid", "wwid", "model", "serial", "modalias")} | {"busPath": "bus_path"}
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

# CEL sees protobuf fields, in which an unset one is its zero and not an error.
_LINK_TEXTS = {
    "alias": "alias",
    "bus_path": "busPath",
    "driver": "driver",
    "driver_version": "driverVersion",
    "firmware_version": "firmwareVersion",
    "kind": "kind",
    "pciid": "pciID",
    "product": "product",
    "product_id": "productID",
    "slave_kind": "slaveKind",
    "vendor": "vendor",
    "vendor_id": "vendorID",
}
_DISK_TEXTS = ("dev_path", "pretty_size", "sub_system", "transport", *_DISK_GLOBS.values())


def physical(link: Spec) -> bool:
    return link.get("type") == "ether" and not link.get("kind")


def glob(pattern: str, text: str) -> bool:
    """Talos's globs know only `*`."""
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL) is not None


def legacy_links(selector: nodes.Map, links: Mapping[str, Spec]) -> list[str]:
    def fits(link: Spec) -> bool:
        tests = _globs(selector, _LINK_GLOBS, link)
        if (wanted := selector.get("physical")) is not None:
            tests.append(wanted == physical(link))
        return bool(tests) and all(tests)

    return [name for name in sorted(links) if fits(links[name])]


def legacy_disk(selector: nodes.Map, disk: Spec) -> bool:
    tests = [bool(disk.get("transport")), not disk.get("readonly"), not disk.get("cdrom")]
    tests += _globs(selector, _DISK_GLOBS, disk)
    if kind := selector.text("type"):
        kinds = {"nvme": disk.get("transport") == "nvme", "sd": disk.get("transport") == "mmc"}
        kinds |= {"hdd": bool(disk.get("rotational")), "ssd": not disk.get("rotational")}
        tests.append(kinds.get(kind, False))
    if size := selector.text("size").strip():
        amount = size.lstrip("<>=")
        compare = _COMPARISONS.get(size.removesuffix(amount), operator.eq)
        tests.append(compare(disk.get("size", 0), literals.byte_size(amount.strip())))
    return all(tests)


def cel_links(expression: str, links: Mapping[str, Spec]) -> list[str]:
    from celpy import celtypes as cel  # slow to import, and most configs hold no CEL

    def fields(link: Spec) -> Spec:
        found: Spec = {name: cel.StringType(link.get(key) or "") for name, key in _LINK_TEXTS.items()}
        for name, key in (("hardware_addr", "hardwareAddr"), ("permanent_addr", "permanentAddr")):
            found[name] = cel.BytesType(bytes.fromhex(str(link.get(key) or "").replace(":", "")))
        return found | {
            "alt_names": cel.ListType(map(cel.StringType, link.get("altNames") or [])),
            "index": cel.UintType(link.get("index", 0)),
            "link_state": cel.BoolType(bool(link.get("linkState"))),
            "mtu": cel.UintType(link.get("mtu", 0)),
            "speed_megabits": cel.IntType(link.get("speedMbit", 0)),
            "type": cel.IntType(1),  # only Ethernet links are offered to a selector
        }

    fits = _compile(expression, "link")
    return [name for name in sorted(links) if physical(links[name]) and fits(fields(links[name]))]


def cel_disks(expression: str, disks: Mapping[str, Spec]) -> list[str]:
    from celpy import celtypes as cel  # slow to import, and most configs hold no CEL

    def fields(disk: Spec) -> Spec:
        found: Spec = {key: cel.StringType(disk.get(key) or "") for key in _DISK_TEXTS}
        found |= {key: cel.UintType(disk.get(key, 0)) for key in ("size", "io_size", "sector_size")}
        found |= {key: cel.BoolType(bool(disk.get(key))) for key in ("readonly", "cdrom", "rotational")}
        for key in ("symlinks", "secondary_disks"):
            found[key] = cel.ListType(map(cel.StringType, disk.get(key) or []))
        return found

    fits = _compile(expression, "disk")
    return [name for name in sorted(disks) if fits(fields(disks[name]))]


def _globs(selector: nodes.Map, keys: dict[str, str], spec: Spec) -> list[bool]:
    patterns = {field: selector.text(key) for key, field in keys.items()}
    return [glob(pattern, str(spec.get(field) or "")) for field, pattern in patterns.items() if pattern]


def _compile(expression: str, variable: str) -> Callable[[Spec], bool]:
    import celpy
    from celpy import celparser, evaluation
    from celpy import celtypes as cel

    functions: dict[str, Any] = {
        "glob": lambda pattern, text: cel.BoolType(glob(pattern, text)),
        "mac": lambda address: cel.StringType(bytes(address).hex(":")),
    }
    constants: Spec = {"system_disk": cel.BoolType(False)}
    for power, letter in enumerate("KMGTPE", start=1):
        constants[f"{letter}iB"] = cel.UintType(1024**power)
        constants[f"{letter}B".replace("K", "k")] = cel.UintType(1000**power)
    environment = celpy.Environment()

    def fits(fields: Spec) -> bool:
        subject = cel.MapType({cel.StringType(key): value for key, value in fields.items()})
        try:
            program = environment.program(environment.compile(expression), functions=functions)
            return bool(program.evaluate(constants | {variable: subject}))
        except (celparser.CELParseError, evaluation.CELEvalError):
            raise errors.TalmError(f"the simulator cannot evaluate the selector {expression}") from None

    return fits
