"""What Talos offers to each kind of CEL expression, release by release."""

import enum
import functools
from typing import NamedTuple

from . import contract as contracts

# A name such as "int", "dyn" or that of a message; or ("list", T), ("map", K, V) or ("optional", T).
Type = str | tuple["Type", ...]
# The arguments, then the result.
Signature = tuple[Type, ...]


class Scope(enum.Enum):
    """What an expression selects or computes."""

    DISK = enum.auto()
    VOLUME = enum.auto()
    LINK = enum.auto()
    CPU = enum.auto()
    OOM_TRIGGER = enum.auto()
    OOM_RANKING = enum.auto()


class Environment(NamedTuple):
    """The names that an expression may use, and the type that it must give."""

    variables: dict[str, Type]
    functions: dict[str, list[Signature]]
    messages: dict[str, dict[str, Type]]
    result: Type
    optionals: bool


UNITS = {f"{letter}iB": 1024**power for power, letter in enumerate("KMGTPE", start=1)}
UNITS |= {f"{letter}B": 1000**power for power, letter in enumerate("kMGTPE", start=1)}
_STRINGS = ("list", "string")
_CLASSES = "Besteffort Burstable Guaranteed Podruntime System"


def _named(names: str, of: Type) -> dict[str, Type]:
    return dict.fromkeys(names.split(), of)


# The protobuf form of the resources. Enums are numbers there.
MESSAGES: dict[str, dict[str, Type]] = {
    "Disk": {
        **_named("size io_size sector_size", "uint"),
        **_named("readonly rotational cdrom", "bool"),
        **_named("model serial modalias wwid uuid bus_path sub_system transport", "string"),
        **_named("dev_path pretty_size firmware_version", "string"),
        **_named("secondary_disks symlinks", _STRINGS),
    },
    "Volume": {
        **_named("size sector_size io_size block_size filesystem_block_size probed_size", "uint"),
        **_named("partition_index offset", "uint"),
        **_named("name uuid label partition_uuid partition_type partition_label type", "string"),
        **_named("device_path parent dev_path parent_dev_path pretty_size", "string"),
    },
    "Link": {
        **_named("index link_index flags mtu master_index", "uint"),
        **_named("type operational_state speed_megabits port duplex", "int"),
        **_named("hardware_addr broadcast_addr permanent_addr", "bytes"),
        **_named("queue_disc kind slave_kind bus_path pciid driver driver_version", "string"),
        **_named("firmware_version product_id vendor_id product vendor alias", "string"),
        **_named("vlan bridge_master bond_master wireguard vrf_master veth", "dyn"),
        "link_state": "bool",
        "alt_names": _STRINGS,
    },
}
_SINCE = {
    ("Disk", "uuid"): "v1.9",
    ("Disk", "secondary_disks"): "v1.9",
    ("Disk", "symlinks"): "v1.10",
    ("Disk", "firmware_version"): "v1.14",
    ("Volume", "offset"): "v1.12",
    ("Link", "vrf_master"): "v1.13",
    ("Link", "veth"): "v1.14",
    ("variable", "volume_id"): "v1.14",
    ("function", "glob"): "v1.9",
}


def _pressure_variables() -> dict[str, Type]:
    gauges = [
        f"{share}_{span}" for share in ("some", "full") for span in ("avg10", "avg60", "avg300", "total")
    ]
    found: dict[str, Type] = {f"memory_{gauge}": "double" for gauge in gauges}
    found |= {
        f"qos_memory_{gauge}": ("map", "int", "double") for gauge in (*gauges, "current", "peak", "max")
    }
    return found | {f"d_{name}": of for name, of in found.items()} | {"time_since_trigger": "duration"}


@functools.cache
def environment(scope: Scope, contract: contracts.Contract) -> Environment:
    """Return what a release offers to expressions of one scope."""
    variables: dict[str, Type] = {} if scope is Scope.LINK else dict.fromkeys(UNITS, "uint")
    functions: dict[str, list[Signature]] = {}
    if scope in (Scope.DISK, Scope.LINK, Scope.CPU) and contract.at_least(_SINCE["function", "glob"]):
        functions["glob"] = [("string", "string", "bool")]
    match scope:
        case Scope.DISK:
            variables |= {"disk": "Disk", "system_disk": "bool"}
        case Scope.VOLUME:
            variables |= {"volume": "Volume", "disk": "Disk"}
            if contract.at_least(_SINCE["variable", "volume_id"]):
                variables["volume_id"] = "string"
        case Scope.CPU:
            variables["cpu"] = "dyn"  # its fields are not checked
        case Scope.LINK:
            variables["link"] = "Link"
            functions["mac"] = [("bytes", "string")]
        case Scope.OOM_TRIGGER:
            variables |= _pressure_variables() | _named(_CLASSES, "int")
            functions["multiply_qos_vectors"] = [
                (("map", "dyn", "double"), ("map", "dyn", "double"), "double")
            ]
        case Scope.OOM_RANKING:
            variables |= _named("memory_max memory_current memory_peak", ("optional", "uint"))
            variables |= _named(f"class {_CLASSES}", "int") | {"path": "string"}
    messages = {
        message: {
            name: of for name, of in known.items() if contract.at_least(_SINCE.get((message, name), "v1.3"))
        }
        for message, known in MESSAGES.items()
    }
    result = "double" if scope is Scope.OOM_RANKING else "bool"
    return Environment(
        variables, functions, messages, result, scope in (Scope.OOM_TRIGGER, Scope.OOM_RANKING)
    )
