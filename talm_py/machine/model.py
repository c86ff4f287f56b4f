"""The one model of a machine under a config. Each answer is worked out when it is first asked."""

import functools
from collections.abc import Mapping

from .. import errors
from ..talos import config as configs
from ..talos import contract as contracts
from ..talos import superseded
from . import addressing, declarations, host, link_status, names, routing, state, subnets
from . import disks as disk_model
from . import facts as node_facts
from . import firewall as firewalls
from . import links as link_model


def resolve(
    config: configs.Config,
    facts: node_facts.Facts | None = None,
    *,
    release: contracts.Contract | None = None,
    holds_vips: bool = False,
    earlier_mtus: Mapping[str, int] | None = None,
) -> "Machine":
    """Say what a config does on the machine that reported `facts`.

    With no facts, a selector or an alias stands for one link that is not known, and there are no disks.
    `release` is the Talos that runs the config: by default the node's, or the pin if that is newer.
    `earlier_mtus` were set by an earlier config of the same boot, as Talos never puts an MTU back.
    """
    if release is None:
        own, reported = config.contract, facts.release if facts else None
        release = own if reported is None or (own.pinned and own > reported) else reported
    return Machine(config, facts, release, holds_vips, earlier_mtus or {})


class Machine:
    """A machine under a config. `resolve` makes one."""

    def __init__(
        self,
        config: configs.Config,
        facts: node_facts.Facts | None,
        release: contracts.Contract,
        holds_vips: bool,
        earlier_mtus: Mapping[str, int],
    ) -> None:
        self.config, self.facts, self.release = config, facts, release
        self._holds_vips, self._earlier_mtus = holds_vips, earlier_mtus
        self._found = facts or node_facts.Facts(())

    # What Talos asks of the kernel.

    @property
    def links(self) -> dict[str, link_model.Link]:
        """The links that Talos configures, by the kernel's names, with their addresses, routes and DHCP."""
        return self._wanted.links

    @property
    def vips(self) -> list[declarations.Vip]:
        """The shared addresses that the machine takes part in, each with the kernel's name for its link."""
        return self._wanted.vips

    @property
    def ignored_links(self) -> set[str]:
        """The links that v1alpha1 tells Talos to leave alone."""
        return self._wanted.ignored

    @property
    def aliases(self) -> dict[str, str]:
        """The alias of each link that gets one."""
        return self._names.aliases

    def link_name(self, written: str) -> str:
        """Return the kernel's name for a link that the config names."""
        return self._names.resolve(written)

    @property
    def unused_aliases(self) -> list[str]:
        """The aliases with a fixed name that no link goes by."""
        given = {*self.aliases.values(), *(self._names.found or ())}
        return [document.name for document in self._declared.aliases if document.name not in given]

    @property
    def default_dhcp(self) -> bool:
        """Whether DHCP runs on the NICs that nothing configures. Any link or DHCP document ends that."""
        return self._declared.default_dhcp

    @functools.cached_property
    def hostname(self) -> host.Hostname:
        return host.hostname(self.config)

    @functools.cached_property
    def resolver(self) -> host.Resolver:
        return host.resolver(self.config)

    @functools.cached_property
    def firewall(self) -> firewalls.Firewall:
        return firewalls.read(self.config)

    @functools.cached_property
    def link_filters(self) -> dict[str, firewalls.LinkFilter]:
        """The filter on each link that has one."""
        return firewalls.read_link_filters(self.config, self.link_name)

    @functools.cached_property
    def routing_policy(self) -> routing.Policy:
        """The routing rules and blackhole routes."""
        return routing.read_policy(self.config)

    @functools.cached_property
    def node_subnets(self) -> subnets.Filter:
        """Which of the machine's addresses the kubelet may take for the node's."""
        return subnets.read(self.config, "machine.kubelet.nodeIP.validSubnets")

    @property
    def has_kubespan(self) -> bool:
        return superseded.find_setting(self.config, "machine.network.kubespan.enabled") is not None

    @property
    def runs_flannel(self) -> bool:
        """Whether the config has Talos deploy flannel."""
        return bool(self.config.find("KubeFlannelCNIConfig")) or (
            not self.config.find("KubeNetworkConfig")
            and superseded.setting_text(self.config, "cluster.network.cni.name") in ("", "flannel")
        )

    # What comes of it.

    @functools.cached_property
    def network(self) -> state.Network:
        """The links, addresses and routes that the machine would then report."""
        statuses = self._statuses(self._wanted)
        placed = addressing.Addressing(self._found, statuses, self.links, self.vips * self._holds_vips)
        hostname = host.hostname_status(self.hostname, self._found, leased=placed.leased)
        offered = self._found.spec(node_facts.RESOLVERS) if placed.leased else {}
        return state.Network(
            links=statuses.specs,
            addresses=placed.statuses,
            address_specs=placed.specs,
            routes=placed.routes,
            hostname=hostname,
            resolvers=host.resolver_status(self.resolver, offered, hostname, self.release),
        )

    def is_own(self, link: str) -> bool:
        """Tell whether a link of `network` is a NIC, or is one that Talos stacked on a NIC."""
        links = self.network.links
        made = (each for each in state.stack_below(link, links) if each in self.links)
        return state.is_managed(link, links) or any(self.links[each].parent for each in made)

    @property
    def mtus(self) -> dict[str, int]:
        """The MTUs that this config, or an earlier one of the same boot, has set."""
        return {**self._earlier_mtus, **{name: link.mtu for name, link in self.links.items() if link.mtu}}

    @functools.cached_property
    def missing_links(self) -> list[errors.Problem]:
        """Each name and selector that stands for no link of the machine. Talos passes over them in silence."""
        return link_model.find_missing(self._wanted, self._names) if self._names.found is not None else []

    @property
    def links_are_known(self) -> bool:
        """Whether the facts tell which link every alias and selector stands for."""
        return self._names.found is not None and not any(map(names.is_unknown, [*self.links, *self.aliases]))

    # Disks.

    @functools.cached_property
    def disks(self) -> list[disk_model.Disk]:
        """Every disk that Talos sees, virtual ones too."""
        return disk_model.read(self._found)

    @functools.cached_property
    def install(self) -> disk_model.Install:
        """How the config names its install disk and its installer image."""
        return disk_model.read_install(self.config)

    @functools.cached_property
    def disk_selectors(self) -> list[disk_model.Selector]:
        """Every place where the config picks a disk, the install first, with the disks that each matches."""
        return disk_model.match_selectors(self.config, self.install, self.disks, self._found.system_disk)

    @functools.cached_property
    def install_disk(self) -> disk_model.Disk | None:
        """The disk that an install would erase, if the machine has one that fits."""
        selector = disk_model.match_install(self.install, self.disks)
        return selector.first_writable if selector else None

    @functools.cached_property
    def _declared(self) -> declarations.Network:
        return declarations.read(self.config)

    @functools.cached_property
    def _names(self) -> names.Names:
        return names.Names(self._declared.aliases, self.facts, self.release)

    @functools.cached_property
    def _wanted(self) -> link_model.Wanted:
        wanted = link_model.merge(self._declared, self._names, self._names.nics)
        if self._names.is_complete and any(entry.selector for entry in self._declared.entries):
            # A selector sees every link, so it also matches a bond or VLAN that took over a NIC's MAC.
            # That is an accident of a running node, which recorded facts and a migration leave aside.
            wanted = link_model.merge(self._declared, self._names, self._statuses(wanted).specs)
        return wanted

    def _statuses(self, wanted: link_model.Wanted) -> link_status.Statuses:
        return link_status.build(
            self._names.found or {}, wanted, self.aliases, self._earlier_mtus, default_dhcp=self.default_dhcp
        )
