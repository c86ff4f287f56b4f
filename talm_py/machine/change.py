"""A live machine on its way from one config to another."""

import dataclasses
import functools
from collections.abc import Mapping

from ..talos import config as configs
from ..talos import contract as contracts
from ..talos import literals
from . import addresses, facts, model, state


class Change:
    """The machine that reported `live`, and the `config` that is to replace `running`, None in maintenance mode."""

    def __init__(
        self,
        config: configs.Config,
        live: facts.Facts,
        running: configs.Config | None = None,
        release: contracts.Contract | None = None,
    ) -> None:
        self.config, self.live, self.running = config, live, running
        self.release = release or live.release or config.contract

    @functools.cached_property
    def new(self) -> model.Machine:
        """The machine under the new config."""
        return self.resolve(self.config)

    @functools.cached_property
    def old(self) -> model.Machine | None:
        """The machine under its running config, as far as the model explains it."""
        return self.resolve(self.running) if self.running else None

    def resolve(self, config: configs.Config, *, holds_vips: bool = False) -> model.Machine:
        """Say what a config would do on the machine, in place of the one that it runs."""
        return model.resolve(config, self._surroundings, release=self.release, holds_vips=holds_vips)

    @functools.cached_property
    def _surroundings(self) -> facts.Facts:
        return _without_config(self.live, self.running)


def _without_config(live: facts.Facts, running: configs.Config | None) -> facts.Facts:
    """Return the facts less the links, addresses and routes of the running config.

    Left in, they would pass for what DHCP hands out, and seem to survive a config that drops them.
    """
    if running is None:
        return live
    machine = model.resolve(running, live, release=live.release)
    links = machine.links.values()
    fixed = {str(address.prefix.ip) for link in links for address in link.addresses}
    fixed -= {ip for ip, layer in state.read(live).layers.items() if layer != "configuration"}
    fixed |= {str(vip.ip) for vip in machine.vips}
    routes = {
        (str(route.destination or ""), str(route.gateway or "")) for link in links for route in link.routes
    }

    def is_configured(item: facts.Resource) -> bool:
        if item.kind in (facts.ADDRESSES, facts.ADDRESS_SPECS):
            return state.ip_of(item.spec) in fixed
        if item.kind == facts.ROUTES:
            target = item.spec.get("dst") or "", item.spec.get("gateway") or ""
            return target in routes and item.spec.get("protocol") == "static"
        return item.kind == facts.LINKS and item.id in machine.links and machine.links[item.id].is_made

    found = state.read(live)
    homes = {name: _mac_owner(name, found) for name, link in machine.links.items() if link.is_made}
    kept = (item if not is_configured(item) else _as_advertised(item, found) for item in live.resources)
    return facts.Facts((_moved(item, homes) for item in kept if item), live.node)


def _as_advertised(item: facts.Resource, found: state.Network) -> facts.Resource | None:
    """A fixed IPv6 address hides the same one from a router, which comes back when it goes."""
    if item.kind != facts.ADDRESSES or item.spec.get("family") != "inet6":
        return None
    name, ip = item.spec.get("linkName"), literals.prefix(item.spec["address"]).ip
    has_router = any(
        r.get("protocol") == "ra" and r.get("outLinkName") == name for r in found.routes.values()
    )
    own = has_router and addresses.autoconfigured(str(found.links.get(name, {}).get("hardwareAddr")), ip)
    spec = item.spec | {"address": str(own), "flags": "mngmtmpaddr"}
    return dataclasses.replace(item, spec=spec) if own and own.ip == ip else None


def _mac_owner(name: str, found: state.Network) -> str:
    """The member whose MAC address a bond or bridge has taken, else the link itself."""
    mac = found.links.get(name, {}).get("hardwareAddr")
    members = (other for other in found.links if state.master_of(other, found.links) == name)
    return next((other for other in members if mac and found.links[other].get("permanentAddr") == mac), name)


def _moved(item: facts.Resource, homes: Mapping[str, str]) -> facts.Resource:
    """What DHCP and routers gave a bond or bridge, they gave to its MAC address."""
    key = {facts.ADDRESSES: "linkName", facts.ADDRESS_SPECS: "linkName", facts.ROUTES: "outLinkName"}.get(
        item.kind
    )
    if key is None or item.spec.get(key) not in homes:
        return item
    return dataclasses.replace(item, spec=item.spec | {key: homes[item.spec[key]]})
