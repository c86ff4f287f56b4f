"""MacVLANs, VXLANs and filters on links: what the kernel does, beside what the gate and the model say."""

import pytest
import yaml

from talm_py.machine import change, facts, lint
from talm_py.talos import config, contract, schema
from tests.kernel import cases, gate, judge, plans, world
from tests.kernel.test_judge import BLOCK, V4, V6, WORLD, alias, link, rule

RELEASE = "v1.15.0"
INNER = "172.30.0.10"
GROUP = "239.1.1.1"
ETH0 = {"kind": "LinkConfig", "name": "eth0"}
BRIDGE = {"kind": "BridgeConfig", "name": "br0", "links": ["eth0"]}
ROUTED_BRIDGE = link("br0", kind="BridgeConfig", links=["eth0"])


def macvlan(name="mv0", parent="eth0", **fields):
    return {"kind": "MacVLANConfig", "name": name, "parent": parent, **fields}


def routed_macvlan(parent="eth0", **fields):
    return link("mv0", kind="MacVLANConfig", parent=parent, **fields)


def vxlan(name="vx0", parent="eth0", **fields):
    return {"kind": "VXLANConfig", "name": name, "parent": parent, "id": 100, **fields}


def tunnel(**fields):
    routes = [{"destination": "203.0.113.0/24", "gateway": "172.30.0.1"}]
    source = {} if "group" in fields else {"local": V4}
    return vxlan(addresses=[{"address": f"{INNER}/24"}], routes=routes, **source | fields)


def only_to(*destinations, name="eth0"):
    return {"kind": "NetworkLinkIngressConfig", "name": name, "destinationAddresses": list(destinations)}


def row(name, verdict, reachable, new, *, running=None, ip=V4, slow=True):
    return pytest.param(
        verdict, reachable, running or [link()], new, ip, id=name, marks=[pytest.mark.exhaustive] * slow
    )


ON_MACVLAN = {"running": [ETH0, routed_macvlan()]}
ON_BRIDGE = {"running": [BRIDGE, routed_macvlan("br0")]}
IN_GROUP = {"running": [link(), tunnel(group=GROUP)], "ip": INNER}
DEFAULT_FILTER = {"kind": "NetworkLinkIngressConfig", "name": "eth0"}
IN_TUNNEL = {"running": [link(), tunnel()], "ip": INNER}
API = rule("0.0.0.0/0")
TUNNEL_PORT = rule("192.0.2.0/24", name="tunnel") | {"portSelector": {"ports": [4789], "protocol": "udp"}}
UDP_FROM_ELSEWHERE = TUNNEL_PORT | {"ingress": [{"subnet": "10.0.0.0/8"}]}
MOVED = link(addresses=[{"address": "192.0.2.77/24"}, {"address": f"{V6}/64"}])


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("verdict", "reachable", "running", "new", "ip"),
    [
        row("a MacVLAN beside", "passed", True, [link(), macvlan()]),
        row("onto a MacVLAN", "doubted", True, [ETH0, routed_macvlan()]),
        row("onto one by alias", "doubted", True, [alias("wan"), ETH0, routed_macvlan("wan")]),
        row("onto one with no parent", "refused", False, [ETH0, routed_macvlan("eth7")]),
        row("onto one with no cable", "doubted", False, [ETH0 | {"name": "eth1"}, routed_macvlan("eth1")]),
        row("onto one on a port", "refused", False, [BRIDGE, routed_macvlan()]),
        row("onto one on a bridge", "doubted", True, [BRIDGE, routed_macvlan("br0")]),
        row(
            "onto one with its parent's MAC",
            "refused",
            False,
            [ETH0, routed_macvlan(hardwareAddr=WORLD.nics[0].mac)],
        ),
        row("passthru that is down", "refused", False, [link(), macvlan(mode="passthru", up=False)]),
        row("onto passthru", "doubted", True, [ETH0, routed_macvlan(mode="passthru")]),
        row("a MacVLAN stays", "passed", True, [ETH0 | {"mtu": 1400}, routed_macvlan()], **ON_MACVLAN),
        row("its parent goes down", "refused", False, [ETH0 | {"up": False}, routed_macvlan()], **ON_MACVLAN),
        row("its parent joins a bridge", "refused", False, [BRIDGE, routed_macvlan()], **ON_MACVLAN),
        row(
            "its parent is removed",
            "refused",
            False,
            [ETH0, routed_macvlan("br0")],
            **ON_BRIDGE,
        ),
        row("it is removed", "refused", False, [ETH0], **ON_MACVLAN),
        row("a VXLAN beside", "passed", True, [link(), vxlan()]),
        row("a tunnel stays", "passed", True, [link(), tunnel(mtu=1400)], **IN_TUNNEL),
        row("it gets another id", "doubted", False, [link(), tunnel(id=101)], **IN_TUNNEL),
        row("it gets another port", "doubted", False, [link(), tunnel(port=8472)], **IN_TUNNEL),
        row("it stops learning", "doubted", False, [link(), tunnel(learning=False)], **IN_TUNNEL),
        row("its source goes", "refused", False, [MOVED, tunnel()], **IN_TUNNEL),
        row("its source moves", "doubted", False, [MOVED, tunnel(local="192.0.2.77")], **IN_TUNNEL),
        row("its parent goes down", "refused", False, [link(up=False), tunnel()], **IN_TUNNEL),
        row("its parent is enslaved", "passed", True, [ROUTED_BRIDGE, tunnel()], **IN_TUNNEL),
        row("a group stays", "passed", True, [link(mtu=1400), tunnel(group=GROUP)], **IN_GROUP),
        row(
            "a group on a port",
            "refused",
            False,
            [ROUTED_BRIDGE, tunnel(group=GROUP)],
            **IN_GROUP,
            slow=False,
        ),
        row(
            "a group is filtered",
            "doubted",
            False,
            [link(), tunnel(group=GROUP), only_to(f"{V4}/32")],
            **IN_GROUP,
        ),
        row("it follows its parent", "passed", True, [ROUTED_BRIDGE, tunnel(parent="br0")], **IN_TUNNEL),
        row("its port is closed", "refused", False, [link(), tunnel(), BLOCK, API], **IN_TUNNEL),
        row(
            "its port is narrowed", "doubted", True, [link(), tunnel(), BLOCK, API, TUNNEL_PORT], **IN_TUNNEL
        ),
        row("its far end is shut out", "doubted", False, [link(), tunnel(), UDP_FROM_ELSEWHERE], **IN_TUNNEL),
        row(
            "its parent is filtered",
            "doubted",
            False,
            [link(), tunnel(), only_to(f"{INNER}/32")],
            **IN_TUNNEL,
        ),
        row(
            "the default filter",
            "passed",
            True,
            [link(), DEFAULT_FILTER],
            ip=V6,
        ),
        row("a filter with our address", "passed", True, [link(), only_to(f"{V4}/32")]),
        row("a filter without it", "refused", False, [link(), only_to("192.0.2.11/32")]),
        row("an empty filter, by alias", "refused", False, [link(), alias("wan"), only_to(name="wan")]),
        row("a filter elsewhere", "passed", True, [link(), only_to(name="eth1")]),
        row(
            "a filter without multicast", "refused", False, [link(), only_to(f"{V6}/128")], ip=V6, slow=False
        ),
        row(
            "a filter with multicast",
            "passed",
            True,
            [link(), only_to(f"{V6}/128", "ff00::/8", "fe80::/10")],
            ip=V6,
        ),
    ],
)
def test_the_gate_beside_the_kernel(kernel, verdict, reachable, running, new, ip):
    texts = (plans.write_config(documents=each) for each in (running, new))
    far_end = GROUP if any("group" in each for each in running) else V4
    inner = world.Segment("172.30.0.0/24", "2001:db8:4::/64", tunnel_to=far_end)
    case = cases.Case(WORLD._replace(segments=(*WORLD.segments, inner)), RELEASE, (), ip, *texts)
    ruling = judge.rule_on(case)
    answer = gate.ask(case, ruling.facts)
    assert (answer.verdict, ruling.reachable) == (verdict, reachable), answer.reasons


def test_the_parent_of_a_passthru_link_answers_but_finds_no_neighbour_itself(kernel):
    """It still hears broadcasts, so a new caller gets through, and a trial would pass."""
    texts = (plans.write_config(documents=[link(), *more]) for more in ([], [macvlan(mode="passthru")]))
    case = cases.Case(WORLD, RELEASE, (6,), V4, *texts)
    ruling = judge.rule_on(case)
    assert (gate.ask(case, ruling.facts).verdict, ruling.reachable, ruling.keeps_way_out) == (
        "refused",
        True,
        False,
    )


def summarise(links):
    """Each link's kind, state, MTU, parent and settings, and whether it has eth0's address."""
    names = {spec["index"]: name for name, spec in links.items()}
    return {
        name: [
            *(spec.get(key) for key in ("kind", "mtu", "linkState", "macvlan", "vxlan")),
            names.get(spec["linkIndex"]),
            spec["hardwareAddr"] == links["eth0"]["hardwareAddr"],
        ]
        for name, spec in links.items()
        if name.startswith(("mv", "vx"))
    }


JUMBO = {"kind": "LinkConfig", "name": "eth1", "mtu": 9000}


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("documents", "made", "faults"),
    [
        (
            [
                JUMBO,
                macvlan("mv0", mode="vepa", mtu=1400),
                macvlan("mv1", "eth1", mode="passthru"),
                macvlan("mv2", mtu=1501),
                vxlan("vx0", "eth1", learning=False),
                vxlan("vx1", local=V6),
                vxlan("vx2", port=8472, mtu=1451),
                macvlan("mv3", "vx1"),
            ],
            "mv0 mv1 mv2 mv3 vx0 vx1 vx2",
            0,
        ),
        ([JUMBO, vxlan(), vxlan("vx1", "eth1")], "vx0", 1),
        ([JUMBO, macvlan("mv0", "eth1"), macvlan("mv1", "eth1", mode="passthru")], "mv0", 1),
        ([macvlan("mv0", "vx0"), vxlan("vx0", "mv0"), macvlan("mv1", "eth7")], "", 1),
    ],
)
def test_the_model_makes_the_links_that_the_kernel_makes(kernel, documents, made, faults):
    text = plans.write_config(documents=[link(), *documents])
    booted, configured = (
        facts.parse(judge.rule_on(cases.Case(WORLD, RELEASE, (), V4, running, text)).facts, "facts.yaml")
        for running in (None, text)
    )
    machine = change.Change(config.load(text, "new.yaml", schema.Schema(contract.parse(RELEASE))), booted).new
    found = summarise(configured.specs(facts.LINKS))
    assert " ".join(found) == made
    assert summarise(machine.network.links) == found, yaml.dump(found)
    assert len(lint.find_faults(machine)) == faults
