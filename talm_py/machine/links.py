"""What Talos asks of the kernel for each link: a config's entries, merged under the kernel's names."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .. import errors
from ..talos import network
from ..yamltree import nodes
from . import addresses, declarations, selectors
from . import names as naming

_LINKS_OF_TALOS = ("lo", "kubespan", "siderolink")
_NAMES_IN_HINT = 12
_VXLAN_HEADERS = {4: 50, 6: 70}


class Link:
    """One link as Talos configures it. `entries` are the parts of the config that describe it.

    `kind` is `link` for one that has to exist already, else what Talos makes: bond, vlan, bridge, and so on.
    """

    def __init__(self, name: str) -> None:
        self.name, self.kind, self.up, self.mtu = name, network.EXISTING, True, 0
        self.mac, self.master, self.parent, self.vlan_id = "", "", "", 0
        self.multicast: bool | None = None
        self.members: list[str] = []
        self.settings: dict[str, Any] = {}
        self.addresses: list[declarations.Address] = []
        self.routes: list[declarations.Route] = []
        self.dhcp: dict[int, declarations.Dhcp] = {}
        self.entries: list[declarations.Entry] = []

    def setting(self, key: str) -> Any:
        """Return a setting of a child link, or its default; None if its kind has no such setting."""
        defaults = network.LINKS[self.kind].settings
        return self.settings.get(key, defaults[key]) if key in defaults else None

    @property
    def ip_version(self) -> int:
        """The IP version that a VXLAN link's packets travel in."""
        return 6 if ":" in f"{self.setting('local')}{self.setting('group')}" else 4

    @property
    def overhead(self) -> int:
        """By how much its MTU must stay below its parent's."""
        return _VXLAN_HEADERS[self.ip_version] if self.kind == "vxlan" else 0

    @property
    def is_made(self) -> bool:
        """Whether the config creates it."""
        return self.kind != network.EXISTING

    @property
    def has_default_dhcp(self) -> bool:
        """Whether it runs DHCP only because nothing configures it."""
        return bool(self.dhcp) and not self.entries


class Reference(NamedTuple):
    """A place where the config names a link. `link` is the kernel's name."""

    link: str
    where: errors.Location


class Wanted(NamedTuple):
    """All that Talos asks for. `unmatched` are the selectors that pick nothing."""

    links: dict[str, Link]
    vips: list[declarations.Vip]
    ignored: set[str]
    references: list[Reference]
    unmatched: list[nodes.Map]


def merge(declared: declarations.Network, names: naming.Names, visible: naming.Links) -> Wanted:
    """Lay a config's entries over one another, link by link. Selectors pick among `visible`."""
    merger = _Merger(names, visible)
    for entry in declared.entries:
        merger.add(entry)
    wanted = merger.wanted
    wanted.vips.extend(vip._replace(link=merger.refer(vip.link, vip.origin)) for vip in declared.vips)
    for name, place in declared.mentions:
        merger.refer(name, place)
    for name in names.nics if declared.default_dhcp else ():
        if name not in wanted.links and name not in wanted.ignored:
            merger.link(name).dhcp[4] = declarations.Dhcp()
    _drop_replaced_routes(wanted.links)
    for member, master in merger.masters.items():
        if master in wanted.links and wanted.links[master].is_made:
            wanted.links[master].members.append(member)
    return wanted


def _drop_replaced_routes(links: Mapping[str, Link]) -> None:
    """An IPv4 route's id has no link in it, so the last of those that differ only in their link replaces the rest."""

    def order(link: Link, route: declarations.Route) -> tuple[int, str]:
        position = next(entry.position for entry in link.entries if route in entry.routes)
        return position, link.name  # v1alpha1 entries have no position: Talos takes them by name

    def identity(route: declarations.Route) -> tuple[object, ...]:
        return route.table, route.target, route.metric

    placed = [(link, route) for link in links.values() for route in link.routes if route.version == 4]
    if len({identity(route) for _, route in placed}) < len(placed):
        owners = {identity(route): link for link, route in sorted(placed, key=lambda pair: order(*pair))}
        for link in links.values():
            link.routes = [r for r in link.routes if r.version == 6 or owners[identity(r)] is link]


class _Merger:
    def __init__(self, names: naming.Names, visible: naming.Links) -> None:
        self.wanted = Wanted({}, [], set(), [], [])
        self.masters: dict[str, str] = {}
        self._names, self._visible = names, visible

    def link(self, name: str) -> Link:
        if name not in self.wanted.links:
            self.wanted.links[name] = Link(name)
        return self.wanted.links[name]

    def refer(self, name: str, place: nodes.Node) -> str:
        link = self._names.resolve(name)
        self.wanted.references.append(Reference(link, place.where))
        return link

    def add(self, entry: declarations.Entry) -> None:
        written = self._names.select(entry.selector, self._visible) if entry.selector else [entry.name]
        if entry.ignored:
            self.wanted.ignored.update(map(self._names.resolve, written))
            return
        if entry.selector and not written:
            self.wanted.unmatched.append(entry.selector)
        members = self._members(entry)
        if entry.member_selectors and not members:
            return  # Talos drops the whole entry
        for name in filter(None, written):
            is_muted = not entry.is_document and self._names.resolve(name) in self.wanted.ignored
            link = self._lay(_without_operators(entry) if is_muted else entry, name, members)
            for vlan in map(_without_operators, entry.vlans) if is_muted else entry.vlans:
                # The VLAN is named after the parent as it is written, alias or not.
                known = not naming.is_unknown(name)
                vlan_name = (
                    network.legacy_vlan_name(name, vlan.vlan_id) if known else f"{name}.{vlan.vlan_id}"
                )
                self._lay(vlan, vlan_name, []).parent = link.name

    def _members(self, entry: declarations.Entry) -> list[str]:
        if not entry.member_selectors:
            return [self.refer(member.text, member) for member in entry.members]
        members = []
        for selector in entry.member_selectors:
            # The members are picked before the bond gives them all one address.
            picked = self._names.select(selector, self._names.nics, bond_member=True)
            self.wanted.unmatched.extend([] if picked else [selector])
            members += picked
        return members

    def _lay(self, entry: declarations.Entry, name: str, members: list[str]) -> Link:
        link = self.link(name if entry.kind == "veth" else self.refer(name, entry.origin))
        link.entries.append(entry)
        link.mtu, link.mac = entry.mtu or link.mtu, entry.mac or link.mac
        link.multicast = link.multicast if entry.multicast is None else entry.multicast
        link.up = entry.kind == "vlan" or (link.up if entry.up is None else entry.up)
        if entry.kind != network.EXISTING:
            # A later entry replaces the settings whole, but no document can name another primary member.
            kept = {
                key: value for key, value in link.settings.items() if key == "primary" and entry.is_document
            }
            link.kind, link.settings, link.vlan_id = entry.kind, kept | dict(entry.settings), entry.vlan_id
        if entry.parent:
            link.parent = self.refer(entry.parent.text, entry.parent)
        for member in members:
            if member != link.name:
                self.masters[member] = self.link(member).master = link.name
        if entry.master:
            self.masters[link.name] = link.master = self.refer(entry.master.text, entry.master)
        link.addresses += (address._replace(link_name=name) for address in entry.addresses)
        link.routes += entry.routes
        link.dhcp |= {client.version: client for client in entry.dhcp}
        if entry.vip:
            self.wanted.vips.append(entry.vip._replace(link=link.name))
        return link


def _without_operators(entry: declarations.Entry) -> declarations.Entry:
    """Once an entry ignores a link, later ones still address it, but start no DHCP and no VIP."""
    return entry._replace(dhcp=(), vip=None)


def find_rival(link: Link, links: Mapping[str, Link]) -> Link | None:
    """Find the link beside which the kernel refuses to make a child link. Talos makes them in name order."""
    earlier = (other for other in links.values() if other.kind == link.kind and other.name < link.name)
    if link.kind == "vxlan":
        return next((other for other in earlier if _tunnel_id(other) == _tunnel_id(link)), None)
    if link.kind == "macvlan":
        if master := find_port_master(link.parent, links):
            return master
        siblings = (other for other in earlier if other.parent == link.parent)
        return next(
            (each for each in siblings if "passthru" in (link.setting("mode"), each.setting("mode"))), None
        )
    return None


def _tunnel_id(link: Link) -> tuple[object, ...]:
    return link.setting("id"), link.setting("port"), link.ip_version


def find_port_master(name: str, links: Mapping[str, Link]) -> Link | None:
    """Find the bond or bridge that a link is a member of."""
    master = links.get(links[name].master) if name in links else None
    return master if master and master.kind in network.WITH_PORTS else None


def find_missing(wanted: Wanted, names: naming.Names) -> list[errors.Problem]:
    """Report each name and selector that stands for no link, once, at the first place that has it."""
    made = (name for name, link in wanted.links.items() if link.is_made)
    present = {*(names.found or ()), *made, *_LINKS_OF_TALOS, ""}
    shown = [f"{name} ({names.aliases[name]})" if name in names.aliases else name for name in names.nics]
    listing = f"the node has {', '.join(shown[:_NAMES_IN_HINT]) or 'no NIC'}"
    problems: dict[str, errors.Problem] = {}
    for name, where in wanted.references:
        if name not in present and name not in problems and not names.is_in_doubt(name):
            message = f"the node has no link `{name}`, and the config makes none"
            problems[name] = errors.Problem(message, where, names.why_skipped(name) or listing)
    return [
        *problems.values(),
        *(
            errors.Problem(
                "this selector matches no link of the node", each.where, next(_respell(each), listing)
            )
            for each in wanted.unmatched
        ),
    ]


def _respell(selector: nodes.Map) -> Iterator[str]:
    """Talos compares a MAC address as text, so any other spelling of it matches nothing."""
    for written in map(selector.text, selectors.MAC_FIELDS):
        if written and (spelled := addresses.spell_mac(written)) not in ("", written):
            yield f"Talos compares the address as text: write it as {spelled}"
