"""`Node`, as templates see it. Each answer is worked out when first asked, so only what is used can refuse."""

import contextlib
import dataclasses
import functools
import hashlib
import json
from dataclasses import dataclass

from .. import errors
from ..machine import host, model
from ..machine import subnets as machine_subnets
from ..talos import config as configs
from ..talos import contract as contracts
from ..talos import literals, schema
from ..talos import network as kinds
from ..yamltree import nodes
from . import (
    baseline,
    declared_disks,
    declared_nics,
    disks,
    identity,
    legacy,
    plan,
    profile,
    subnets,
    topology,
    vips,
)
from . import disk_roles as roles
from . import volumes as volume_plans

_PLACEHOLDER_NAMES = ("", "rescue", "talos", "localhost")


@dataclass(frozen=True, kw_only=True)
class Network:
    """The links to write. `interfaces` goes into v1alpha1; the rest are documents, and are empty before v1.12."""

    interfaces: list[legacy.Entry]
    aliases: list[identity.Pin] = dataclasses.field(default_factory=list)
    links: list[plan.Link] = dataclasses.field(default_factory=list)
    vips: list[plan.Vip] = dataclasses.field(default_factory=list)


def cluster_subnets(values: nodes.Map) -> list[literals.Network]:
    """Return the pod and service subnets of the values."""
    found = []
    for item in values.scalars("podSubnets") + values.scalars("serviceSubnets"):
        with contextlib.suppress(ValueError):
            found.append(literals.prefix(item.text).network)
    return found


def _name_servers(values: nodes.Map, contract: contracts.Contract) -> tuple[host.NameServer, ...]:
    given = values.find("nameservers")
    servers = []
    for item in given.items if isinstance(given, nodes.Seq) else ():
        server = item if isinstance(item, nodes.Map) else nodes.build_map({"address": item}, item.source)
        try:
            address = literals.spell_address(literals.address(server.text("address")))
        except ValueError:
            raise plan.value_error(
                item, "this name server is not an IP address", "write it like 192.0.2.53"
            ) from None
        if server.text("protocol") and not contract.at_least("v1.14"):
            message = f"encrypted DNS needs Talos v1.14; this project pins {contract}"
            raise plan.value_error(item, message, "write only the address, or raise talosVersion")
        servers.append(host.NameServer(address, server.text("protocol"), server.text("tlsServerName")))
    return tuple(servers)


class Node:
    """One node, as templates see it. With nothing `seen`, it has only what the values declare.

    `declares_host` is off for a project whose library is older than the values `hostname`, `nameservers` and
    `searchDomains`, as it may have its own of those names, and `writes_children` for one whose library has no
    child links. `left_to_dhcp` is the inventory's address, if that is not
    fixed and nothing was `seen`.
    """

    def __init__(
        self,
        seen: profile.Profile | None,
        values: nodes.Map,
        contract: contracts.Contract,
        notes: list[errors.Problem],
        is_secret: volume_plans.IsSecret = lambda _: False,
        *,
        in_inventory: bool = False,
        left_to_dhcp: str = "",
        declares_host: bool = False,
        writes_children: bool = True,
    ) -> None:
        self._writes_children = writes_children
        self._in_inventory, self._left_to_dhcp = in_inventory, left_to_dhcp
        self._host = values if in_inventory or declares_host else values.having({})
        self.declared_only = in_inventory and bool(values.get("declaredOnly"))
        self._is_secret = is_secret
        self.discovered = seen is not None
        self._seen = seen or profile.Profile()
        self._values, self._contract, self._notes = values, contract, notes
        self._servers = _name_servers(self._host, contract) or self._seen.nameservers
        self.nameservers = [server.address for server in self._servers]
        domains = [each.text for each in self._host.scalars("searchDomains")]
        if domains and not contract.search_domains:
            message = f"Talos {contract} has no setting for search domains"
            raise plan.value_error(
                values.find("searchDomains"), message, "remove them, or raise talosVersion"
            )
        self.search_domains = (domains or list(self._seen.search_domains)) if contract.search_domains else []
        self.disks = list(self._seen.disks)
        self.nics = [link for link in self._seen.links.values() if link.kind == "nic"]
        self.uuid = self._seen.uuid

    @property
    def resolvers(self) -> list[dict[str, str]]:
        """The name servers with the keys of a ResolverConfig. From v1.14 that keeps DNS over TLS or HTTPS."""
        keys = ("address", "protocol", "tlsServerName") if self._contract.at_least("v1.14") else ("address",)
        return [
            {key: value for key, value in zip(keys, server, strict=False) if value}
            for server in self._servers
        ]

    @functools.cached_property
    def disk_roles(self) -> list[roles.Assignment]:
        if not self._values.maps("disks") or self._seen.in_container or not self.discovered:
            return []
        return roles.assign(self._values, self._seen, self._notes)

    @functools.cached_property
    def install_disk(self) -> str:
        """The device's path as it was discovered; `install_target` names the disk more lastingly."""
        found, installs = self.disk_roles, self.discovered and not self._seen.in_container
        return roles.system_disk(found, self._seen, self._notes) if installs else ""

    @functools.cached_property
    def install(self) -> disks.Install:
        """The install disk: by what lasts of it if it has the role `system`, else by its device name."""
        chosen = roles.with_role(self.disk_roles, roles.SYSTEM)
        declared = [] if self.discovered else roles.entries(self._values)
        declared_disks.check_distinct(declared)
        for entry in declared:
            if entry.role == roles.SYSTEM:
                return declared_disks.install_target(entry)
        if chosen is None:
            return disks.Install(self.install_disk, {})
        if (target := disks.install_target(chosen.disk, self.disks)) is None:
            raise volume_plans.indistinct_disk_error(chosen, self.disks)
        return target

    @functools.cached_property
    def install_target(self) -> disks.Install:
        """As `install`, but with `installDiskIdentity: steady` a disk with no role is named by what lasts too."""
        disk = next((disk for disk in self.disks if disk.path == self.install.disk), None)
        steady = disk and roles.picks_steadily(self._values) and disks.install_target(disk, self.disks)
        return steady or self.install

    @functools.cached_property
    def volumes(self) -> list[volume_plans.Volume]:
        if self._seen.in_container:
            return []
        return volume_plans.Planner(
            self._values, self.disk_roles, self.disks, self._contract, self._is_secret
        ).volumes()

    @functools.cached_property
    def hostname(self) -> str:
        """Empty when neither the values, the node nor an address gives one."""
        if declared := self._host.text("hostname"):
            return declared
        name = self._seen.hostname.partition(".")[0]
        if name.lower() not in _PLACEHOLDER_NAMES:
            return name
        primary = self._topology.primary
        addresses = [
            address for link in ([primary] if primary else self._topology.links) for address in link.carried
        ]
        fixed = [address for address in addresses if not primary or address in primary.fixed]
        chosen = [address for address in addresses if address.version == 4] or fixed or addresses
        digest = hashlib.sha256(json.dumps(sorted(map(str, chosen)), separators=(",", ":")).encode())
        return f"talos-{digest.hexdigest()[:5]}" if chosen else ""

    @functools.cached_property
    def primary_link(self) -> plan.Link | None:
        return self._topology.primary

    @functools.cached_property
    def subnets(self) -> list[str]:
        """Where the kubelet and etcd take the node's address from."""
        if given := self._values.scalars("advertisedSubnets"):
            return [subnet.text for subnet in given]
        if self.declared_only:
            return []
        if self._seen.in_container:
            return []  # it has one address, which the runtime chooses
        fixed = {str(address.ip) for link in self._topology.links for address in link.fixed}
        if self._left_to_dhcp not in ("", *fixed) and not self._topology.primary:
            return []  # the declared links are side networks, such as for storage
        return subnets.derive(
            self._seen if self.discovered else None, self._topology, self._values, self._notes
        )

    @property
    def pod_subnets(self) -> list[str]:
        """Those of the values, or Talos's default."""
        given = [subnet.text for subnet in self._values.scalars("podSubnets")]
        return given or [machine_subnets.CLUSTER_DEFAULTS["podSubnets"]]

    def network(self, machine_type: str) -> Network:
        """Return the links and VIPs to write for a role, in the contract's shape."""
        found = self._writable
        notes = [] if self._left_to_dhcp else self._notes  # `vips.warn_of_unplaced` says it better
        placed = vips.place(self._values, found, notes, controlplane=machine_type != "worker")
        pins = self._pins
        if not self._contract.network_documents:
            return self._legacy_network(placed, pins, machine_type)
        if self._running_interfaces:
            self._check_preserved(placed)
            return Network(
                interfaces=self._running_interfaces,
                links=[link for link in found.links if link.declared],
                vips=placed,
            )
        self._notes += found.notes
        keeps_primary = schema.Schema(self._contract).has("BondConfig", ["primary"])
        self._notes += [
            errors.Problem(
                f"a BondConfig cannot keep {link.primary_member} as the primary member of {link.name}"
            )
            for link in found.links
            if link.primary_member and not keeps_primary
        ]

        def alias(name: str) -> str:
            return pins[name].name if name in pins else name

        links = [
            dataclasses.replace(
                link,
                name=alias(link.name),
                parent=alias(link.parent),
                members=list(map(alias, link.members)),
                bond=link.bond
                | ({"primary": alias(link.primary_member)} if keeps_primary and link.primary_member else {}),
                kept_routes=plan.avoid_zero_address(link, self._notes),
            )
            for link in found.links
        ]
        placed = [dataclasses.replace(vip, link=alias(vip.link)) for vip in placed]
        return Network(interfaces=[], aliases=list(pins.values()), links=links, vips=placed)

    @functools.cached_property
    def runs_what_is_discovered(self) -> bool:
        """Whether the running interfaces say just what discovery does, and so are ours from an earlier apply."""
        running = self._running_interfaces
        if not running or self._contract.network_documents or self._values.get("network", "preserveExisting"):
            return False
        rebuilt = legacy.Interfaces(self._writable, self._pins, self._contract).rebuild()
        return legacy.without_vips(running) == legacy.without_vips(rebuilt)

    @functools.cached_property
    def _nics(self) -> declared_nics.Nics:
        return declared_nics.Nics(self._values)

    @functools.cached_property
    def _labelled(self) -> profile.Profile:
        return self._nics.label(self._seen)

    @functools.cached_property
    def _pins(self) -> dict[str, identity.Pin]:
        by_setting = identity.pins(self._labelled, self._values, self._contract)
        return by_setting | self._nics.pins(self._labelled, self._contract)

    @functools.cached_property
    def _running(self) -> configs.Config | None:
        return (
            configs.load_leniently(self._seen.running, "the running config") if self._seen.running else None
        )

    @functools.cached_property
    def _running_network(self) -> model.Machine | None:
        return model.resolve(self._running) if self._running else None

    @functools.cached_property
    def _running_interfaces(self) -> list[legacy.Entry]:
        return (
            list(self._running.legacy.get("machine", "network", "interfaces") or []) if self._running else []
        )

    @functools.cached_property
    def _topology(self) -> topology.Topology:
        running = self._running_network
        held = {vip.ip for vip in running.vips} if running else set()
        preserved = (
            {name for name, link in running.links.items() if link.entries} | running.ignored_links
            if running and self._values.get("network", "preserveExisting")
            else set()
        )
        declared = vips.addresses(self._values)
        seen = self._labelled
        if held:
            seen = baseline.without_vips(seen, held)
        return topology.build(seen, self._values, declared, preserved, in_inventory=self._in_inventory)

    @functools.cached_property
    def _writable(self) -> topology.Topology:
        return topology.drop_unwritable(self._topology, self._find_obstacle, self._values)

    def _find_obstacle(self, kind: kinds.LinkKind) -> tuple[str, str] | None:
        if not self._contract.at_least(kind.since):
            reason = f"{kind.document} needs Talos {kind.since}, and this project pins {self._contract}"
            return reason, f"raise the pin with `talm-py migrate --to {kind.since}`"
        if not self._writes_children:
            return "the library in charts/talm is too old for it", "run `talm-py init --update`"
        return None

    def _legacy_network(
        self, placed: list[plan.Vip], pins: dict[str, identity.Pin], machine_type: str
    ) -> Network:
        if placed and machine_type == "worker":
            hint = "pin talosVersion to v1.12 or later, or give `vips` to control planes only"
            raise errors.TalmError("v1alpha1 allows no VIP on a worker", where=placed[0].where, hint=hint)
        layout = legacy.Interfaces(self._writable, pins, self._contract)
        running = self._running_interfaces
        copied = bool(running) and not self.runs_what_is_discovered
        if copied and any(link.declared for link in self._topology.links):
            if self._values.get("network", "preserveExisting"):
                own = self._topology._replace(links=[link for link in self._topology.links if link.declared])
                running = running + legacy.Interfaces(own, pins, self._contract).rebuild()
            else:
                raise plan.value_error(
                    self._values.find("network", "extraLinks"),
                    "the node runs `machine.network.interfaces` of its own, which are copied and not rebuilt",
                    "set `network.preserveExisting: true` to add the declared links to them, or change them in a patch",
                )
        if not copied:
            self._notes += self._writable.notes
        return Network(
            interfaces=layout.with_vips(running if copied else layout.rebuild(), placed, copied=copied)
        )

    def _check_preserved(self, placed: list[plan.Vip]) -> None:
        setting = self._values.find("network", "preserveExisting")
        if not self._values.get("network", "preserveExisting"):
            raise plan.value_error(
                setting,
                "the node runs `machine.network.interfaces`, which link documents would not carry over whole",
                "keep them with `network.preserveExisting: true`; once the node's facts are recorded, "
                f"`talm-py migrate --to {self._contract}` converts them",
            )
        assert self._running_network is not None
        inside = {vip.ip for vip in self._running_network.vips if vip.is_legacy}
        for vip in placed:
            if literals.address(vip.ip) in inside:
                hint = "remove it from the values while the interfaces are preserved"
                raise errors.TalmError(
                    f"the VIP {vip.ip} is also in the preserved interfaces", where=vip.where, hint=hint
                )
        if self._values.get("network", "extraLinks") and any(
            "deviceSelector" in e for e in self._running_interfaces
        ):
            raise plan.value_error(
                self._values.find("network", "extraLinks"),
                "the preserved interfaces use a `deviceSelector`, which may match a link of network.extraLinks",
                "convert them with `talm-py migrate`, or declare the link in a patch",
            )
