"""Tell a machine and the network around it from what its running config has put there."""

from ..talos import config as configs
from . import facts, model, state


def without_config(live: facts.Facts, running: configs.Config | None) -> facts.Facts:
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

    return facts.Facts((item for item in live.resources if not is_configured(item)), live.node)
