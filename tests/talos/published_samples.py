"""Small schemas in the form that Talos publishes, for a release that does not exist."""

import json

from talm_py.talos import contract, schema

NEXT = contract.Contract(contract.NEWEST_MINOR + 1)
STRING, INTEGER, BOOLEAN = ({"type": name} for name in ("string", "integer", "boolean"))
DESCRIPTION = "Words that are Talos's own."


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def array(item):
    return {"type": "array", "items": item}


def struct(**fields):
    described = {name: rule | {"description": DESCRIPTION} for name, rule in fields.items()}
    return {
        "properties": described,
        "additionalProperties": False,
        "type": "object",
        "required": list(fields),
    }


def kind(called, /, version="v1alpha1", **fields):
    return struct(apiVersion={"enum": [version]}, kind={"enum": [called]}, **fields)


def publish(definitions, release=NEXT, **machine):
    """The text of a schema with these definitions, and with v1alpha1's `machine` holding these fields."""
    known = {name: {} for name in schema.Schema(release).type_at(schema.LEGACY, ("machine",)).fields}
    definitions = {
        "v1alpha1.Config": struct(machine=ref("v1alpha1.MachineConfig")),
        "v1alpha1.MachineConfig": struct(
            **{name: rule for name, rule in (known | machine).items() if rule is not None}
        ),
        **definitions,
    }
    roots = [name for name, rule in definitions.items() if "kind" in rule.get("properties", ())]
    whole = {
        "$id": f"https://talos.dev/{release}/schemas/config.schema.json",
        "$defs": definitions,
        "oneOf": [ref(name) for name in (*roots, "v1alpha1.Config")],
    }
    return json.dumps(whole, indent=2)


DEFINITIONS = {
    "network.Tunnel": kind(
        "TunnelConfig",
        name=STRING,
        mtu=INTEGER,
        up=BOOLEAN,
        note=STRING,
        mode={"enum": ["gre", "ipip"]},
        keepalive={"type": "string", "pattern": r"^((\d+([nm]?s|m|h))|0)+$"},
        password=STRING,
        peers=array(ref("network.Peer")),
        labels={"type": "object", "patternProperties": {".*": STRING}},
        extra={"type": "object"},
    ),
    "network.Peer": struct(address={"type": "string", "pattern": "^[0-9a-f.:]+$"}, sharedKey=STRING),
    "runtime.Watchdog": kind("WatchdogTimerConfig", device=INTEGER, patience=INTEGER),
    "block.UserVolume": kind("UserVolumeConfig", name=STRING, filesystem=ref("block.Filesystem")),
    "block.Filesystem": struct(type={"enum": ["xfs", "hammer2"]}),
    "v1alpha1.Logging": struct(destinations=array(ref("v1alpha1.Destination"))),
    "v1alpha1.Destination": struct(format={"enum": ["json_lines", "otlp"]}),
}
MACHINE = {"quantum": BOOLEAN, "logging": ref("v1alpha1.Logging")}
NAMES = [
    "TunnelConfig",
    "UserVolumeConfig.filesystem.type",
    "WatchdogTimerConfig.patience",
    "machine.logging.destinations.format",
    "machine.quantum",
]


def sample(release=NEXT):
    """A new kind, two new fields, and a new word for an enum of the tables and for one of the rules."""
    return publish(DEFINITIONS, release, **MACHINE)
