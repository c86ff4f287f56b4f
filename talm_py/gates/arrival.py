"""Would our packets still arrive at an address that stays? A filter on a link, a tunnel or a VRF can keep them out."""

import contextlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from .. import errors
from ..machine import change as changes
from ..machine import links, model, routing, selectors, state
from ..machine.lint import stacking
from ..talos import literals

# A change of the others shows in the link's status, and is doubted as a move to another wire.
_UNSEEN_SETTINGS = ("local", "group", "learning")
_VRF_ACCEPT = "net.ipv4.tcp_l3mdev_accept"


class Verdict(NamedTuple):
    """`problems` and `closed`, which is the firewall's doing, refuse the change. A doubt takes a trial."""

    problems: list[errors.Problem]
    closed: list[errors.Problem]
    doubts: list[str]


def check(
    change: changes.Change,
    after: state.Network,
    ips: Collection[str],
    callers: Collection[str],
    *,
    is_known: bool,
) -> Verdict:
    """Follow the way to each of the node's `ips`, in the network `after` the change.

    Unless it `is_known` that we dial these addresses, all that stands in the way is only a doubt.
    """
    found = Verdict([], [], [])
    for ip in (ip for ip in ips if ip in after.ips):
        _check_filters(change.new, after, ip, callers, found)
        _check_vrf(change, after, ip, found)
        for tunnel in _list_tunnels(change.new, after, after.ips[ip]):
            _check_tunnel(change, after, ip, tunnel, found)
    for way_out in after.gateway_links:
        for tunnel in _list_tunnels(change.new, after, way_out):
            found.doubts.extend(_compare_tunnel(change, after, tunnel))
    problems, closed = (list(dict.fromkeys(each)) for each in (found.problems, found.closed))
    if is_known:
        return Verdict(problems, closed, list(dict.fromkeys(found.doubts)))
    return Verdict(
        [], [], list(dict.fromkeys([*found.doubts, *(each.message for each in problems + closed)]))
    )


def _check_filters(
    new: model.Machine, after: state.Network, ip: str, callers: Collection[str], found: Verdict
) -> None:
    """A packet most likely arrives on the link that its answer leaves on."""
    if not new.link_filters:
        return
    facing = set()
    for caller in callers:
        with contextlib.suppress(ValueError):  # a host name
            if literals.address(caller).version == literals.address(ip).version:
                facing |= {hop.link for hop in routing.next_hops(after, new.routing_policy, ip, caller)}
    home = after.ips[ip]
    is_inner = home == "lo" or after.links[home].get("kind") == "dummy"
    ways = sorted(facing if facing and is_inner else {home, *facing})
    drops = [each for way in ways if way in new.link_filters and (each := new.link_filters[way].report(ip))]
    if len(drops) == len(ways):
        found.closed.append(drops[0])
    else:
        found.doubts.extend(each.message for each in drops)


def _check_vrf(change: changes.Change, after: state.Network, ip: str, found: Verdict) -> None:
    """The API listens outside every VRF, and the kernel hands it no connection from inside one unless told to."""
    vrf, now = _vrf_of(after.ips[ip], after), state.read(change.live)
    if not vrf or _vrf_of(now.ips.get(ip, ""), now):
        return
    message = f"{ip} would be in the VRF {vrf}"
    given = [change.config.legacy.text("machine", "sysctls", _VRF_ACCEPT)]
    given += [each.body.text("params", _VRF_ACCEPT) for each in change.config.all("SysctlConfig")]
    if "1" in given:
        found.doubts.append(f"{message}, which has routes of its own")
    else:
        hint = f"keep {after.ips[ip]} out of the VRF, or reach the node at another address"
        found.problems.append(errors.Problem(f"{message}, where the API does not listen", hint=hint))


def _vrf_of(link: str, network: state.Network) -> str:
    names = (link, state.master_of(link, network.links))
    return next((name for name in names if network.links.get(name, {}).get("kind") == "vrf"), "")


def _list_tunnels(new: model.Machine, after: state.Network, link: str) -> list[links.Link]:
    below = sorted(state.stack_below(link, after.links)) if link in after.links else []
    return [new.links[name] for name in below if name in new.links and new.links[name].kind == "vxlan"]


def _check_tunnel(
    change: changes.Change, after: state.Network, ip: str, tunnel: links.Link, found: Verdict
) -> None:
    if _has_other_way(after.ips[ip], tunnel.name, after):
        found.doubts.extend(_compare_tunnel(change, after, tunnel))
        return
    way = f"we reach {ip} through {tunnel.name}"
    # An address that the model does not explain now is another program's, and may stay.
    had_source = change.old is None or not stacking.report_no_source(change.old, tunnel)
    is_foreign = not had_source and tunnel.setting("local") in state.read(change.live).ips
    no_source = None if is_foreign else stacking.report_no_source(change.new, tunnel)
    if problem := no_source or stacking.report_no_underlay(change.new, tunnel):
        found.problems.append(problem._replace(message=f"{way}, and {problem.message}"))
    elif problem := stacking.report_closed_port(change.new, tunnel):
        found.closed.append(problem._replace(message=f"{way}, and {problem.message}"))
    else:
        found.doubts.extend(_compare_tunnel(change, after, tunnel))


def _has_other_way(link: str, tunnel: str, network: state.Network) -> bool:
    """Whether a link stands on a bond or bridge that has more than the tunnel in it."""
    others = {name: spec for name, spec in network.links.items() if name != tunnel}
    return link != tunnel and any(
        selectors.is_physical(others[name]) for name in state.stack_below(link, others)
    )


def _compare_tunnel(change: changes.Change, after: state.Network, tunnel: links.Link) -> Iterator[str]:
    """No config names a tunnel's far ends, so whatever is taken from under it may lose them."""
    old, new = change.old, change.new
    if old is None or tunnel.name not in old.links or old.links[tunnel.name].kind != tunnel.kind:
        return  # what moves onto a new link is doubted anyway
    was, before = old.links[tunnel.name], old.network
    under = {was.parent, before.ips.get(was.setting("local"), "")}
    own = {ip for ip, link in before.ips.items() if link in under}
    filters = (new.link_filters.get(link) for link in (tunnel.parent, *map(after.ips.get, own)) if link)
    senders = [each.firewall.sources(tunnel.setting("port"), "udp", tunnel.ip_version) for each in (old, new)]
    called = [*own, *filter(None, [tunnel.setting("group")])]
    differences = {
        "changes its settings": any(was.setting(key) != tunnel.setting(key) for key in _UNSEEN_SETTINGS),
        "takes an address from under it": not own <= after.ips.keys(),
        "removes a route": not _list_routes(before) <= _list_routes(after),
        "filters the link under it": any(each and each.report(ip) for each in filters for ip in called),
        "lets fewer send to its port": not senders[0] <= senders[1],
    }
    if changed := [what for what, differs in differences.items() if differs]:
        yield f"the tunnel {tunnel.name} may lose its far ends, as the config {' and '.join(changed)}"


def _list_routes(network: state.Network) -> set[tuple[str, str]]:
    return {(route.get("dst") or "", route.get("gateway") or "") for route in network.main_routes}
