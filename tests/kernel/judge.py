"""Build a case in the kernel, and dial it."""

import contextlib
import itertools
import select
import time
from ipaddress import ip_address
from typing import NamedTuple

import yaml

from tests.kernel import node as nodes
from tests.kernel import world

API_PORT = 50000
FAR_PORT = 443
# Fixed, because a firewall rule can cover some of the ports that the kernel would choose from.
FIRST_SOURCE_PORT = 45000
# Seconds to wait at each try. On veth a handshake is over within the `connect` call, so the first is nearly always
# enough. The patient ones outlast the kernel's own repeats of a SYN and of a neighbour request.
QUICK = (0.03, 0.2)
PATIENT = (0.03, 0.3, 2.5)


class Reach(NamedTuple):
    """What works in one state: the operator's connection to the API, and the IP versions with a way out."""

    api: bool
    ways_out: frozenset[int]
    state: str = ""


class Ruling(NamedTuple):
    """What works now, with the new config applied live, and after a boot with it. `facts` are of the first."""

    facts: str
    before: Reach
    applied: Reach
    booted: Reach

    @property
    def reachable(self):
        return self.applied.api and self.booted.api

    @property
    def keeps_way_out(self):
        return self.before.ways_out <= self.applied.ways_out & self.booted.ways_out


def _find_working(network, paths, waits, source_ports):
    """Return the names of the paths on which the listener gets a new connection. All are tried at once."""
    working = set()
    for attempt, wait in enumerate(waits):
        if attempt:
            network.forget_neighbours()
        with contextlib.ExitStack() as stack:
            listeners = {}
            for name, (client_space, server_space, address, port) in paths.items():
                if name in working:
                    continue
                family = ip_address(address).version
                listener = stack.enter_context(server_space.listen(family, port))
                client = stack.enter_context(client_space.open_socket(family))
                client.setblocking(False)
                client.bind(("", next(source_ports)))
                client.connect_ex((address, port))
                listeners[listener] = name
            deadline = time.monotonic() + wait
            while listeners and (
                ready := select.select(listeners, [], [], max(deadline - time.monotonic(), 0))[0]
            ):
                working.update(listeners.pop(listener) for listener in ready)
        if working == paths.keys():
            break
    return working


@contextlib.contextmanager
def _power_on(case):
    with contextlib.ExitStack() as stack:
        yield nodes.Node(world.Network(case.world, stack), case.release)


def rule_on(case, *, patient=False, describe=False):
    """Return what the kernel makes of a case. With `describe`, each state also comes as text."""
    source_ports, waits = itertools.count(FIRST_SOURCE_PORT), PATIENT if patient else QUICK

    def probe(node, text, families, *, is_live=False):
        network = node.network
        node.apply(list(yaml.load_all(text or "", Loader=yaml.CSafeLoader)))
        if is_live:
            network.forget_neighbours()
        paths = {"api": (network.operator, network.node, case.node_ip, API_PORT)}
        for family in families:
            paths[family] = (
                network.node,
                network.far_host,
                case.world.get_ip(case.world.far_host, family),
                FAR_PORT,
            )
        working = _find_working(network, paths, waits, source_ports)
        return Reach("api" in working, frozenset(working - {"api"}), node.describe() if describe else "")

    with _power_on(case) as node:
        before = probe(node, case.running, case.families)
        if not before.api:
            raise RuntimeError(f"the node cannot be reached before the change:\n{node.describe()}")
        facts = node.report_facts()
        applied = probe(node, case.new, before.ways_out, is_live=True)
    with _power_on(case) as node:
        booted = probe(node, case.new, before.ways_out)
    return Ruling(facts, before, applied, booted)
