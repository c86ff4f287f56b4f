"""The resource types that a simulated node knows, and their aliases."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..api import wire
from ..machine import facts
from . import network, pods

DEFINITIONS = facts.Kind(wire.DEFINITIONS, "meta")
MACHINE_TYPE = facts.Kind("MachineTypes.config.talos.dev", "config")
MACHINE_STATUS = facts.Kind("MachineStatuses.runtime.talos.dev", "runtime")
NODE_NAME = facts.Kind(*wire.NODE_NAME[:2])
BOOT_ID = facts.Kind("BootIDs.runtime.talos.dev", "runtime")
EXTENSIONS = facts.Kind("ExtensionStatuses.runtime.talos.dev", "runtime")
VOLUMES = facts.Kind("VolumeStatuses.block.talos.dev", "runtime")
UNATTENDED_INSTALL = facts.Kind("UnattendedInstallStatuses.runtime.talos.dev", "runtime")
NAMESPACES = (
    "meta",
    "network",
    "network-config",
    "runtime",
    "hardware",
    "config",
    "cluster",
    "k8s",
    "secrets",
)


class Definition(NamedTuple):
    """A resource type, as the node's ResourceDefinitions describe it."""

    kind: facts.Kind
    columns: str = ""  # HEADING=path, comma-separated
    aliases: tuple[str, ...] = ()
    since: int = 0
    sensitive: bool = False

    def spec(self) -> dict[str, Any]:
        """Return the spec of its ResourceDefinition."""
        plural, _, suffix = self.kind.type.partition(".")
        singular = plural[:-2] if plural.endswith("ses") else plural.removesuffix("s")
        aliases = [*self.aliases, singular.lower()]
        capitals = "".join(filter(str.isupper, plural)).lower()
        if len(capitals) > 1:
            aliases += [capitals] if capitals.endswith("s") else [capitals, capitals + "s"]
        parts = suffix.split(".")
        qualified = [".".join([plural.lower(), *parts[:count]]) for count in range(len(parts))]
        columns = [column.split("=") for column in self.columns.split(", ") if column]
        return {
            "resource_type": self.kind.type,
            "display_type": singular,
            "default_namespace": self.kind.namespace,
            "aliases": aliases,
            "all_aliases": list(dict.fromkeys([*qualified, *aliases])),
            "print_columns": [{"name": name, "json_path": f"{{{path}}}"} for name, path in columns],
            "sensitivity": int(self.sensitive),
        }


_KNOWN = (
    Definition(DEFINITIONS, "Aliases=.aliases[:]", ("api-resources",)),
    Definition(
        facts.LINKS,
        "Alias=.alias, Type=.type, Kind=.kind, Hw Addr=.hardwareAddr, Oper State=.operationalState",
        ("link", "links"),
    ),
    Definition(facts.ADDRESSES, "Address=.address, Link=.linkName", ("address", "addresses")),
    Definition(facts.ADDRESS_SPECS),
    Definition(
        facts.ROUTES,
        "Destination=.dst, Gateway=.gateway, Link=.outLinkName, Metric=.priority",
        ("route", "routes"),
    ),
    Definition(facts.RESOLVERS, "Resolvers=.dnsServers", ("resolvers",)),
    Definition(facts.HOSTNAME, "Hostname=.hostname, Domainname=.domainname", ("hostname",)),
    Definition(network.NODE_ADDRESSES, "Addresses=.addresses"),
    Definition(
        facts.DISKS,
        "Size=.pretty_size, Read Only=.readonly, Transport=.transport, Model=.model, Serial=.serial",
    ),
    Definition(facts.SYSTEM_DISK, "Disk=.diskID"),
    Definition(facts.Kind("DiscoveredVolumes.block.talos.dev", "runtime"), "Type=.type, Label=.label"),
    Definition(VOLUMES, "Phase=.phase, Location=.location"),
    Definition(facts.SYSTEM, "Manufacturer=.manufacturer, ProductName=.productName, UUID=.uuid"),
    Definition(EXTENSIONS, "Name=.metadata.name, Version=.metadata.version", ("extensions",)),
    Definition(facts.PLATFORM, "Platform=.platform"),
    Definition(facts.SECURITY, "SecureBoot=.secureBoot"),
    Definition(NODE_NAME, "Nodename=.nodename"),
    Definition(pods.PODS),
    Definition(pods.STATUSES, "Ready=.conditions[0].status", ("podstatus",)),
    Definition(UNATTENDED_INSTALL, "Phase=.phase", since=14),
    Definition(MACHINE_TYPE, "Type=@"),
    Definition(MACHINE_STATUS, "Stage=.stage, Ready=.status.ready"),
    Definition(facts.VERSION, "Version=.version", since=10),
    Definition(BOOT_ID, "Boot ID=.bootID", since=14),
    Definition(facts.MACHINE_CONFIG, sensitive=True),
)


def known(minor: int, resources: Iterable[facts.Resource]) -> dict[str, Definition]:
    """By type: those of this release, and whatever else the facts hold."""
    table = {resource.type: Definition(resource.kind) for resource in resources}
    table |= {definition.kind.type: definition for definition in _KNOWN}
    return {name: definition for name, definition in table.items() if definition.since <= minor}
