"""The links of the machine model, as settings that can be compared."""

import json
from typing import Any

from ....machine import bonds, declarations, links, model, names
from . import reading as readings

DEFAULT_DHCP = "DHCP on links that nothing names"

_Data = dict[str, Any]


def read(machine: model.Machine) -> _Data:
    """Describe each link and VIP. What is said of an alias that names no link has no effect, and is left out."""
    absent = set(machine.unused_aliases)
    absent |= {name for name, link in machine.links.items() if link.parent in absent}
    found = {_name(link): _link(link) for name, link in machine.links.items() if name not in absent}
    vips = {str(vip.ip): {"link": vip.link, **vip.provider} for vip in machine.vips if vip.link not in absent}
    for vip in vips.values():
        vip["link"] = _name(machine.links[vip["link"]]) if vip["link"] in machine.links else vip["link"]
    return {"link": readings.given(found), "vip": readings.given(vips), DEFAULT_DHCP: machine.default_dhcp}


def _name(link: links.Link) -> str:
    """Without the hardware, the name that v1alpha1 gives a VLAN is not known, so it goes by its parent."""
    return f"{link.parent}.{link.vlan_id}" if names.is_unknown(link.parent) else link.name


def _link(link: links.Link) -> _Data:
    return {
        "state": "up" if link.up else "down",
        "kind": link.kind if link.is_made else None,
        "master": link.master,
        # A bond takes its MAC address from it.
        "firstMember": link.members[0] if link.kind == "bond" and link.members else None,
        "parent": link.parent,
        "id": link.vlan_id,
        "mtu": link.mtu,
        "multicast": link.multicast,
        "hardwareAddr": link.mac,
        "addresses": sorted({str(address.prefix) for address in link.addresses}),
        "routes": sorted(readings.unique(list(map(_route, link.routes))), key=json.dumps),
        **{f"dhcp{version}": _dhcp(client) for version, client in link.dhcp.items()},
        **({"bond": bonds.without_defaults(link.settings)} if link.kind == "bond" else link.settings),
    }


def _route(route: declarations.Route) -> Any:
    known = {
        "to": str(route.destination or ("::/0" if route.version == 6 else "0.0.0.0/0")),
        "via": str(route.gateway or ""),
        "source": str(route.source or ""),
        "metric": route.metric,
        "mtu": route.mtu,
        "table": route.table if route.table != "main" else None,
    }
    return readings.given(known)


def _dhcp(client: declarations.Dhcp) -> _Data:
    return {
        "routeMetric": client.metric,
        "clientIdentifier": client.identifier,
        "duidRaw": client.duid,
        "ignoreHostname": client.ignore_hostname,
        "ignoreRoutes": client.ignore_routes,
    }
