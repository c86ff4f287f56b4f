"""Seeded random nodes: each address and kept route is written exactly once, in both shapes."""

import ipaddress
import random

import pytest

from talm_py.machine import model
from talm_py.talos import config
from tests.discovery.made_up import Node

VIP = "10.0.0.200"


def generate(rng):
    """Stacks bonds, VLANs and bridges at random. Returns the node, its addresses and its kept routes."""
    plan = {f"{rng.choice(['eth', 'end', 'lan'])}{n}": {"kind": ""} for n in range(rng.randint(1, 6))}
    free = list(plan)
    for number in range(rng.randint(0, 6)):
        kind, below = (
            rng.choice(["bond", "vlan", "bridge"]),
            rng.sample(free, rng.randint(1, min(2, len(free)))),
        )
        if kind == "vlan" and len(below[0]) < 9:
            name = f"{below[0]}.{number + 10}"
            plan[name] = {"kind": kind, "parent": below[0], "vlan": {"vlanID": number + 10}}
        elif kind != "vlan" and all(
            plan[each]["kind"] in ("", "vlan" if kind == "bridge" else "", "bond" if kind == "bridge" else "")
            for each in below
        ):
            name = f"{kind[:2]}{number}"
            mode = rng.choice(["802.3ad", "active-backup", "balance-xor"])
            settings = {
                "mode": mode,
                "xmitHashPolicy": "layer2",
                "lacpRate": "slow",
                "miimon": 100,
                "updelay": 200,
                "downdelay": 200,
            }
            plan[name] = {"kind": kind, **({"bondMaster": settings} if kind == "bond" else {})}
            for each in below:
                plan[each]["master"] = name
                free.remove(each)
        else:
            continue
        free.append(name)
    node, addresses, routes = Node(), [], []
    for name, spec in plan.items():
        node.link(name, **spec)
    rng.shuffle(free)
    for number, name in enumerate(free):
        given = [f"10.{number}.0.4/24"] * (number == 0 or rng.random() < 0.6) + [
            f"2001:db8:{number}::4/64"
        ] * (rng.random() < 0.4)
        for address in given:
            node.address(name, address)
            addresses.append((name, ipaddress.ip_interface(address)))
            gateway = str(ipaddress.ip_interface(address).network[1])
            if number == 0 or rng.random() < 0.4:
                node.route(name, gateway, priority=100 + number)
                routes += [(name, None, gateway)] * (number == 0)
            if rng.random() < 0.5:
                destination = f"2001:db8:f{number}::/48" if ":" in address else f"172.16.{number}.0/24"
                node.route(name, gateway, destination)
                routes.append((name, destination, gateway))
            node.route(
                name,
                gateway,
                "10.244.7.0/24" if "." in gateway else "2001:db8:dead::/48",
                protocol="static" if "." in gateway else "ra",
            )
    node.address(free[0], f"{VIP}/32").link("cni0", "bridge").address("cni0", "10.244.0.1/24")
    return node, addresses, routes


@pytest.mark.sampled
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("version", ["v1.11", "v1.12"])
def test_nothing_is_lost_or_doubled(new_project, version, seed):
    project, rng = new_project(version, values={"floatingIP": VIP}), random.Random(seed)
    for _ in range(3):
        node, addresses, routes = generate(rng)
        result = project.render(node.file(project), "--full")
        assert result.code == 0, result.err
        declared = model.resolve(config.load_leniently(result.out, "render"))
        written = [
            (link.name, address.prefix) for link in declared.links.values() for address in link.addresses
        ]
        assert sorted(written, key=str) == sorted(addresses, key=str)
        assert all(result.out.count(f" {address}\n") == 1 for _, address in addresses)
        kept = [
            (link.name, r.destination and str(r.destination), str(r.gateway))
            for link in declared.links.values()
            for r in link.routes
        ]
        assert sorted(kept, key=str) == sorted(routes, key=str)
        assert [(str(vip.ip), vip.link) for vip in declared.vips] == [(VIP, addresses[0][0])]
        project.talosctl_accepts(result.out)
