"""The judge itself: it says both yes and no where the answer is known, and stands apart from the product."""

import ast
import re
import socket
from pathlib import Path

import pytest
import yaml

from tests import judges
from tests.kernel import cases, changes, judge, namespaces, plans, world

# The operator is behind the router. eth1 has no cable.
WORLD = world.World(
    segments=(
        world.Segment("192.0.2.0/24", "2001:db8:1::/64", has_dhcp=True),
        world.Segment("203.0.113.0/24", "2001:db8:2::/64"),
        world.Segment("198.51.100.0/24", "2001:db8:3::/64"),
    ),
    nics=(world.Nic("eth0", "02:00:5e:00:53:02", 0, 10), world.Nic("eth1", "02:00:5e:00:53:01", None, 11)),
    operator=world.Host(1, 5),
    far_host=world.Host(2, 80),
)
V4, V6 = "192.0.2.10", "2001:db8:1::10"
BLOCK = {"kind": "NetworkDefaultActionConfig", "ingress": "block"}


def link(name="eth0", gateway="192.0.2.1", kind="LinkConfig", table=None, **fields):
    addresses = [{"address": f"{V4}/24"}, {"address": f"{V6}/64"}]
    routes = [{"gateway": gateway, **({"table": table} if table else {})}, {"gateway": "2001:db8:1::1"}]
    return {"kind": kind, "name": name, "addresses": addresses, "routes": routes, **fields}


def rule(*ingress, name="apid", protocol="tcp"):
    entries = [{"subnet": entry} if isinstance(entry, str) else entry for entry in ingress]
    selector = {"ports": ["50000-50001"], "protocol": protocol}
    return {"kind": "NetworkRuleConfig", "name": name, "portSelector": selector, "ingress": entries}


def alias(name, match='mac(link.permanent_addr) == "02:00:5e:00:53:02"'):
    return {"kind": "LinkAliasConfig", "name": name, "selector": {"match": match}}


def rule_on(documents, node_ip=V4, release="v1.12.6", devices=(), running=True, surroundings=WORLD):
    present = plans.write_config(documents=[link()]) if running else None
    new = plans.write_config(devices, documents)
    return judge.rule_on(cases.Case(surroundings, release, (4, 6), node_ip, present, new))


def row(name, reachable, documents, *, slow=True, **options):
    return pytest.param(reachable, documents, options, id=name, marks=[pytest.mark.exhaustive] * slow)


EXCEPTED = {"subnet": "0.0.0.0/0", "except": "203.0.113.0/24"}
TWO_ALIASES = [alias("wan"), alias("lan"), link("wan")]
BLACKHOLE = {"kind": "BlackholeRouteConfig", "name": "2001:db8:2::/64"}
BY_SOURCE = {"kind": "RoutingRuleConfig", "name": "1000", "src": "192.0.2.0/24", "table": "100"}
SECOND_NIC = [{"interface": "eth1", "addresses": ["172.31.0.5/24"]}]
V13 = "v1.13.9"


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("reachable", "documents", "options"),
    [
        row("the second router", True, [link(gateway="192.0.2.2")], slow=False),
        row("a gateway that is nobody", False, [link(gateway="192.0.2.29")], slow=False),
        row("that gateway, dialled over IPv6", True, [link(gateway="192.0.2.29")], node_ip=V6),
        row("a NIC with no cable", False, [link("eth1")]),
        row("a link that is down", False, [link(up=False)]),
        row("a bridge", True, [link("br0", kind="BridgeConfig", links=["eth0"])], node_ip=V6, slow=False),
        row(
            "an address on a port",
            False,
            [link(), {"kind": "BridgeConfig", "name": "br0", "links": ["eth0"]}],
        ),
        row("block", False, [link(), BLOCK], node_ip=V6, slow=False),
        row("block with a rule", True, [link(), BLOCK, rule("2001:db8:2::/64")], node_ip=V6, slow=False),
        row("block with a rule for udp", False, [link(), BLOCK, rule("0.0.0.0/0", protocol="udp")]),
        row("block adds rules up", True, [link(), BLOCK, rule("10.0.0.0/8", name="vpn"), rule("0.0.0.0/0")]),
        row("accept needs all rules", False, [link(), rule("10.0.0.0/8", name="vpn"), rule("0.0.0.0/0")]),
        row("accept with this family", True, [link(), rule("0.0.0.0/0")]),
        row("accept with the other family", False, [link(), rule("0.0.0.0/0")], node_ip=V6, slow=False),
        row("except is pooled", False, [link(), BLOCK, rule(EXCEPTED, "203.0.113.5/32")]),
        row("v1alpha1 keeps default DHCP", True, [], devices=SECOND_NIC, running=False),
        row("a document ends default DHCP", False, [{"kind": "LinkConfig", "name": "eth1"}], running=False),
        row("v1.12 takes aliases as written", True, TWO_ALIASES),
        row("v1.13 sorts aliases", False, TWO_ALIASES, release=V13),
        row("a pattern counts by MAC", True, [alias("net%d", "true"), link("net1")], release=V13),
        row("v1.12 ignores a table", True, [link(table="100")]),
        row("v1.13 uses a table", False, [link(table="100")], release=V13),
        row("a table with its rule", True, [link(table="100"), BY_SOURCE], release=V13),
        row("a blackhole", False, [link(), BLACKHOLE], node_ip=V6, release=V13),
    ],
)
def test_the_kernel_gives_the_known_answer(kernel, reachable, documents, options):
    ruling = rule_on(documents, **options)
    assert (ruling.applied.api, ruling.booted.api) == (reachable, reachable)


def test_the_way_out_is_judged_apart_from_the_api(kernel):
    ruling = rule_on([link(gateway="192.0.2.29")], surroundings=WORLD._replace(operator=world.Host(0, 5)))
    assert (ruling.reachable, ruling.keeps_way_out) == (True, False)
    assert (ruling.before.ways_out, ruling.applied.ways_out) == ({4, 6}, {6})


def test_a_lock_out_that_waits_for_the_next_boot_counts(kernel):
    """Of two IPv6 default routes with one metric, the kernel keeps the one that came first."""
    competing = link()
    competing["routes"].append({"gateway": "2001:db8:1:0:1::29"})
    ruling = rule_on([competing], node_ip=V6)
    assert (ruling.applied.api, ruling.booted.api, ruling.reachable) == (True, False, False)


def test_the_facts_are_those_of_the_present_state(kernel):
    resources = yaml.safe_load_all(rule_on([link()], running=False).facts)
    specs = {
        (each["metadata"]["type"].split(".")[0], each["metadata"]["id"]): each["spec"] for each in resources
    }
    assert specs["AddressSpecs", f"eth0/{V4}/24"]["layer"] == "operator"
    assert specs["AddressStatuses", f"eth0/{V4}/24"]["priority"] == 1024
    assert specs["RouteStatuses", "inet4/192.0.2.1//1024"]["outLinkName"] == "eth0"
    links = [specs["LinkStatuses", name] for name in ("eth0", "eth1")]
    assert [(each["kind"], each["linkState"]) for each in links] == [("", True), ("", False)]


def test_nothing_is_left_behind_even_after_an_error(kernel):
    def look():
        held = [path.readlink().name for path in Path("/proc/self/fd").iterdir() if path.exists()]
        forwarding = Path("/proc/sys/net/ipv4/ip_forward").read_text()
        own = Path(namespaces.CURRENT).readlink()
        return own, socket.if_nameindex(), forwarding, [name for name in held if name.startswith("net:")]

    before = look()
    with pytest.raises(NotImplementedError, match="BondConfig"):
        rule_on([{"kind": "BondConfig", "name": "bond0"}])
    assert look() == before


def test_only_one_module_imports_the_product():
    def imports(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{'.' * node.level}{node.module or ''}.{each.name}" for each in node.names)

    # The rest of tests/ imports the product too, and so do `gate` and `run`.
    leads_to_product = re.compile(r"talm_py|\.|tests\b(?!\.kernel\.)|tests\.kernel\.(gate|run)\b")
    modules = [path for path in Path(__file__).parent.glob("*.py") if not path.name.startswith("test_")]
    found = {path.stem: sorted(filter(leads_to_product.match, imports(path))) for path in modules}
    assert {name for name in found if found[name]} == {"gate", "run"}
    assert found["run"] == ["tests.kernel.gate"]


@pytest.mark.exhaustive
def test_a_thousand_seeds_make_every_change():
    made = {name for seed in range(1000) for name in cases.generate(seed).edits}
    assert made == {change.__name__ for change in (*changes.SOUND, *changes.MISTAKES)}


def test_a_seed_always_makes_the_same_case():
    assert cases.generate(7) == cases.generate(7) != cases.generate(8)


@pytest.mark.exhaustive
@pytest.mark.parametrize("release", ["v1.12", "v1.13", "v1.14"])
def test_talos_accepts_the_generated_configs(release, tmp_path):
    """Each change is tried once. talosctl v1.12 also stands for v1.11."""
    seen, path = set(), tmp_path / "config.yaml"
    for seed in range(1000):
        case = cases.generate(seed)
        if case.release.replace("v1.11", "v1.12").startswith(release) and not seen.issuperset(case.edits):
            seen.update(case.edits)
            path.write_text(case.new)
            done = judges.talosctl("validate", "--mode", "metal", "--config", path, release=release)
            assert done.returncode == 0, f"seed {seed}: {done.stderr}"
    assert len(seen) > 40
