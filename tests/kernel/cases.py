"""Make a case from a seed: a world, a present state that works, and a new config."""

import random
from ipaddress import ip_address, ip_interface
from typing import NamedTuple

from tests.kernel import changes, plans, world

RELEASES = ("v1.11.6", "v1.12.6", "v1.13.9", "v1.14.0-rc.1")
# What a running node may have had done to it. None of these can cut it off.
HISTORY = (
    changes.add_second_address,
    changes.configure_second_nic,
    changes.use_host_prefix_with_route_to_gateway,
    changes.move_into_bridge,
    changes.use_selector,
    changes.use_alias,
    changes.change_metric,
    changes.add_unrelated_route,
    changes.block_all_but_api,
    changes.restrict_api,
)


class Case(NamedTuple):
    """`running` is None in maintenance mode. `edits` names what was done to get the new config."""

    world: world.World
    release: str
    families: tuple[int, ...]
    node_ip: str
    running: str | None
    new: str
    endpoints: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()

    @property
    def source_ip(self):
        return self.world.get_ip(self.world.operator, ip_address(self.node_ip).version)

    @property
    def stack(self):
        return f"IPv{self.families[0]}" if len(self.families) == 1 else "dual stack"


def _make_world(rng, families, is_dynamic):
    # The last site lies in the default service subnet, as real ones do.
    site = rng.choice(("192.168", "192.168", "10.20", "10.20", "172.16", "10.100"))

    def make_segment(number, **traits):
        ipv4 = f"{site}.{number}.0/{rng.choice((24, 24, 24, 22, 26))}"
        return world.Segment(ipv4, f"2001:db8:1:{number}::/64", **traits)

    def serves(family, chance):
        return family in families and rng.random() < chance

    segments = [
        make_segment(
            8,
            has_dhcp=serves(4, 1 if is_dynamic else 0.5),
            advertises=serves(6, 1 if is_dynamic else 0.25),
        ),
        make_segment(16, routed=rng.random() < 0.6, has_dhcp=serves(4, 0.4)),
        # The operator's own network, at the same site or elsewhere, and then the far host's.
        rng.choice((make_segment(32), world.Segment("203.0.113.0/24", "2001:db8:200::/64"))),
        world.Segment("198.51.100.0/24", "3fff:0:0:1::/64"),
    ]
    count = rng.choice((1, 2, 2, 3))
    names = rng.sample(rng.choice((["eth0", "eth1", "eth2"], ["enp1s0", "enp2s0", "enp10s0"]))[:count], count)
    # A node with a fixed address may or may not have it reserved on the DHCP server.
    first_lease = 10 if is_dynamic or rng.random() < 0.5 else 40
    nics = [
        world.Nic(
            name=name,
            mac=f"02:00:5e:{rng.randrange(256):02x}:a{index}:{rng.randrange(256):02x}",
            segment=rng.choice((0, 1, 1, None)) if index else 0,
            lease=10 + index if index else first_lease,
            driver=rng.choice(("igb", "igb", "ixgbe")),
            bus_path=f"0000:0{index + 1}:00.0",
        )
        for index, name in enumerate(names)
    ]
    places = [0, 0, 0, 2, 2, 2, 2, *([1] if segments[1].routed else [])]
    operator = world.Host(rng.choice(places), rng.choice((5, 60)))
    return world.World(tuple(segments), tuple(nics), operator, world.Host(3, 80))


def _edit(draft, choices):
    """Make one of the changes that fit, and return its name. Most are made to the family that is dialled."""
    is_other = draft.rng.random() < 0.2
    draft.family = draft.rng.choice(draft.families) if is_other else draft.dialled_family
    for change in draft.rng.sample(choices, len(choices)):
        if changes.attempt(change, draft):
            return change.__name__
    raise RuntimeError("no change fits")


def generate(seed):
    """Return the case of a seed."""
    rng = random.Random(seed)
    release = rng.choice(RELEASES)
    minor = int(release.split(".")[1])
    families = rng.choice(((4,), (4,), (6,), (4, 6), (4, 6)))
    family = rng.choice(families)
    present = rng.choice(("maintenance", "maintenance", "dynamic", "static", "static", "static"))
    surroundings = _make_world(rng, families, present != "static")
    plan = plans.Plan(in_documents=minor >= 12 and rng.random() < 0.65)
    draft = changes.Draft(rng, surroundings, minor, families, family, plan)

    running = None
    if present == "static":
        changes.pin_addresses(draft)
    if present != "maintenance":
        for change in rng.sample(HISTORY, rng.choice((0, 1, 2, 3))):
            changes.attempt(change, draft)
        if present == "dynamic" and plan.links and plan.links[0].ports:
            # A second port could give the bridge its MAC, and so another address than the one that is dialled.
            del plan.links[0].ports[1:]
        running = plans.write(plan)

    edits = []
    if present == "maintenance" and rng.random() < 0.7:
        changes.pin_addresses(draft)
        edits.append(changes.pin_addresses.__name__)
    mistakes = rng.choice((0, 0, 0, 1, 1, 1, 1, 1, 1, 2))
    edits += [_edit(draft, changes.SOUND) for _ in range(rng.choice((0, 0, 1, 2) if mistakes else (1, 2, 3)))]
    edits += [_edit(draft, changes.MISTAKES) for _ in range(mistakes)]

    node_ip = str(ip_interface(draft.get_own_address(family)).ip)
    endpoints = rng.choice(((), (node_ip,)))
    return Case(surroundings, release, families, node_ip, running, plans.write(plan), endpoints, tuple(edits))
