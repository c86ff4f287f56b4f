"""`Node`, as templates see it. Each answer is worked out when first asked, so only what is used can refuse."""

import contextlib
import dataclasses
import functools
import hashlib
import json
from dataclasses import dataclass

from .. import errors
from ..machine import model
from ..talos import config as configs
from ..talos import contract as contracts
from ..talos import literals
from ..yamltree import nodes
from . import baseline, disks, identity, legacy, plan, profile, subnets, topology, vips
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


class Node:
    """One node, as templates see it. With nothing `seen`, it has no links and no disks."""

    def __init__(
        self,
        seen: profile.Profile | None,
        values: nodes.Map,
        contract: contracts.Contract,
        notes: list[errors.Problem],
        is_secret: volume_plans.IsSecret = lambda _: False,
    ) -> None:
        self._is_secret = is_secret
        self.discovered = seen is not None
        self._seen = seen or profile.Profile()
        self._values, self._contract, self._notes = values, contract, notes
        self.nameservers = [server.address for server in self._seen.nameservers]
        self.search_domains = list(self._seen.search_domains) if contract.search_domains else []
        self.disks = list(self._seen.disks)
        self.nics = [link for link in self._seen.links.values() if link.kind == "nic"]
        self.uuid = self._seen.uuid

    @property
    def resolvers(self) -> list[dict[str, str]]:
        """The name servers with the keys of a ResolverConfig. From v1.14 that keeps DNS over TLS or HTTPS."""
        keys = ("address", "protocol", "tlsServerName") if self._contract.at_least("v1.14") else ("address",)
        return [
            {key: value for key, value in zip(keys, server, strict=False) if value}
            for server in self._seen.nameservers
        ]

    @functools.cached_property
    def disk_roles(self) -> list[roles.Assignment]:
        if not self._values.maps("disks") or self._seen.in_container:
            return []
        if not self.discovered:
            raise plan.value_error(
                self._values.find("disks"),
                "`disks` is matched against a node's disks, and this node's are not known",
                "render from the node with `talm-py template -I`, or from a file with --facts",
            )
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
        planner = volume_plans.Planner(self._values, self.disks, self._contract, self._is_secret)
        return planner.volumes(self.disk_roles)

    @functools.cached_property
    def hostname(self) -> str:
        """Empty when neither the node nor an address gives one."""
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
        if self._seen.in_container:
            return []  # it has one address, which the runtime chooses
        return subnets.derive(
            self._seen if self.discovered else None, self._topology, self._values, self._notes
        )

    def network(self, machine_type: str) -> Network:
        """Return the links and VIPs to write for a role, in the contract's shape."""
        found = self._topology
        placed = vips.place(self._values, found, self._notes, controlplane=machine_type != "worker")
        pins = identity.pins(self._seen, self._values, self._contract)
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
        self._notes += [
            errors.Problem(
                f"a BondConfig cannot keep {link.primary_member} as the primary member of {link.name}"
            )
            for link in found.links
            if link.primary_member
        ]

        def alias(name: str) -> str:
            return pins[name].name if name in pins else name

        links = [
            dataclasses.replace(
                link,
                name=alias(link.name),
                parent=alias(link.parent),
                members=list(map(alias, link.members)),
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
        pins = identity.pins(self._seen, self._values, self._contract)
        rebuilt = legacy.Interfaces(self._topology, pins, self._contract).rebuild()
        return legacy.without_vips(running) == legacy.without_vips(rebuilt)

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
        if not self._contract.network_documents and self._values.get("network", "extraLinks"):
            raise plan.value_error(
                self._values.find("network", "extraLinks"),
                f"network.extraLinks needs Talos v1.12; this project pins {self._contract}",
                "raise talosVersion, or declare the link under `machine.network.interfaces` in a patch",
            )
        held = {vip.ip for vip in running.vips} if running else set()
        preserved = (
            {name for name, link in running.links.items() if link.entries} | running.ignored_links
            if running and self._values.get("network", "preserveExisting")
            else set()
        )
        declared = vips.addresses(self._values)
        seen = self._seen
        if held:
            seen = baseline.without_vips(seen, held)
        return topology.build(seen, self._values, declared, preserved)

    def _legacy_network(
        self, placed: list[plan.Vip], pins: dict[str, identity.Pin], machine_type: str
    ) -> Network:
        if placed and machine_type == "worker":
            hint = "pin talosVersion to v1.12 or later, or give `vips` to control planes only"
            raise errors.TalmError("v1alpha1 allows no VIP on a worker", where=placed[0].where, hint=hint)
        layout = legacy.Interfaces(self._topology, pins, self._contract)
        running = self._running_interfaces
        copied = bool(running) and not self.runs_what_is_discovered
        if not copied:
            self._notes += self._topology.notes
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
