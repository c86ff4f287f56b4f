"""Networks that real nodes have: other programs' addresses, IPv6 alone, encrypted DNS, unusual default routes."""

import ipaddress

import pytest

from tests import harness
from tests.discovery import made_up

FILE = "nodes/cp1.yaml"
HOPS = [{"gateway": f"192.0.2.{n}", "outLinkName": "eth0", "weight": 1} for n in (1, 2)]
DOT = {"addr": "192.0.2.53", "protocol": "DoT", "tlsServerName": "dns.example.com"}


def read(project, node, *flags):
    """Record a node, see that the record alone gives the same file, and return the warnings."""
    if not (project.root / FILE).exists():
        project.write(FILE, '# talm: templates=["templates/controlplane.yaml"]\n')
    said = project.ok("template", "-f", FILE, "-I", "--facts", node.file(project), *flags).err
    project.ok("template", "--check")
    return said


def addresses(project):
    return [each["address"] for each in project.full()["LinkConfig/eth0"]["addresses"]]


def on_a_link(address="192.0.2.4/24"):
    return made_up.Node().link("eth0").address("eth0", address)


def test_only_what_talos_or_a_router_gave_a_link_is_written(project):
    node = made_up.Node().uplink().own_addresses().address("eth0", "2001:db8::4/64", flags="mngmtmpaddr")
    foreign = {"192.0.2.200/32": "permanent", "198.51.100.9/24": "", "2001:db8::200/128": "deprecated"}
    for address, flags in foreign.items():
        node.address("eth0", address, flags)
    said = read(project, node)
    assert all(f"{address} on eth0 is left out" in said for address in foreign)
    assert addresses(project) == ["192.0.2.4/24", "2001:db8::4/64"]


def test_a_foreign_address_that_a_patch_states_is_not_warned_of(project):
    link = "apiVersion: v1alpha1\nkind: LinkConfig\nname: eth0\naddresses: [{address: 192.0.2.200/32}]\n"
    project.write("patches/cluster/address.yaml", link)
    assert "left out" not in read(
        project, made_up.Node().uplink().own_addresses().address("eth0", "192.0.2.200/32")
    )


def test_recorded_facts_have_no_foreign_addresses(project):
    """They keep a spec for a lease and none for a fixed address."""
    read(project, made_up.Node().uplink().address("eth0", "198.51.100.4/24", leased=True))
    project.ok("template", "-f", FILE, "-I", "--facts", "facts/cp1.yaml", "--rediscover")
    assert addresses(project) == ["192.0.2.4/24", "198.51.100.4/24"]


def ipv6_only():
    node = made_up.Node().link("eth0").address("eth0", "2001:db8::4/64", flags="mngmtmpaddr")
    return node.route("eth0", "fe80::1", protocol="ra")


@pytest.mark.parametrize("version", ["v1.11", "v1.12"])
def test_a_node_with_ipv6_alone_gets_its_subnet_and_leaves_the_route_to_the_router(new_project, version):
    project = new_project(version)
    assert "`serviceSubnets` starts with an IPv4 subnet" in read(project, ipv6_only())
    project.set_values({"podSubnets": ["fd00:1::/56"], "serviceSubnets": ["fd00:2::/112"]})
    assert "IPv4" not in read(project, ipv6_only())
    text = project.ok("template", "-f", FILE, "--full").out
    assert harness.documents(text)["v1alpha1"]["cluster"]["etcd"]["advertisedSubnets"] == ["2001:db8::/64"]
    assert "fe80::1" not in text
    project.talosctl_accepts(text)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (
            ipv6_only().link("eth1").address("eth1", "198.51.100.4/24"),
            "primary link eth0 has no IPv4 address",
        ),
        (ipv6_only().link("eth1").route("eth1", "fe80::2", protocol="ra"), "default routes on eth0 and eth1"),
        (on_a_link(), "it has no default route"),
    ],
)
def test_subnets_are_not_guessed(project, node, cause):
    assert cause in project.refused("template", "-t", harness.CONTROLPLANE, "--facts", node.file(project))


def with_dot():
    servers = [DOT, {"addr": "192.0.2.54", "protocol": "Do53", "tlsServerName": ""}]
    spec = {"dnsServers": [each["addr"] for each in servers], "nameServers": servers}
    return made_up.Node(version="v1.14.0").uplink().add("ResolverStatuses.net", "resolvers", spec)


def test_encrypted_dns_is_kept(new_project):
    project = new_project("v1.14")
    assert "unencrypted" not in read(project, with_dot())
    assert project.full()["ResolverConfig"]["nameservers"] == [
        {"address": "192.0.2.53", "protocol": "DoT", "tlsServerName": "dns.example.com"},
        {"address": "192.0.2.54"},
    ]


@pytest.mark.parametrize(
    ("version", "remedy"),
    [
        pytest.param("v1.11", "migrate", marks=pytest.mark.exhaustive),
        ("v1.13", "migrate"),
        ("v1.14", "--update"),
    ],
)
def test_an_older_pin_or_library_names_the_loss_of_encrypted_dns(new_project, version, remedy):
    project = new_project(version)
    if version == "v1.14":
        as_released = "\n{% for server in Node.nameservers %}\n  - address: {{ server }}\n{% endfor %}"
        project.replace("charts/talm/network-documents.j2", " {{ Node.resolvers or none }}", as_released)
    for said in (read(project, with_dot()), project.ok("template", "-f", FILE, "--offline").err):
        assert said.count("192.0.2.53 over DoT (dns.example.com)") == 1
        assert remedy in said


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("address", "gateway", "halves", "reached"),
    [
        ("192.0.2.4/24", "192.0.2.1", ["0.0.0.0/1", "128.0.0.0/1"], [f"{n}.0.0.1" for n in range(1, 224)]),
        ("2001:db8::4/64", "2001:db8::1", ["::/1", "8000::/1"], ["64:ff9b::1", "2001:db8:9::1", "fd00::1"]),
    ],
)
def test_a_split_default_route_still_leads_everywhere(new_project, address, gateway, halves, reached):
    node = on_a_link(address).route("eth0", gateway, halves[0]).route("eth0", gateway, halves[1])
    project = new_project("v1.11")
    assert "link document" not in read(project, node)
    (entry,) = project.full()["v1alpha1"]["machine"]["network"]["interfaces"]
    assert {route["network"] for route in entry["routes"]} == set(halves)
    project.pin("v1.12")
    assert f"cannot hold the route to {halves[0]} via {gateway} on eth0" in read(project, node)
    text = project.ok("template", "-f", FILE, "--full").out
    routes = harness.documents(text)["LinkConfig/eth0"]["routes"]
    for ip in map(ipaddress.ip_address, reached):
        assert [r["gateway"] for r in routes if ip in ipaddress.ip_network(r["destination"])] == [gateway]
    project.talosctl_accepts(text)


def test_a_route_to_nowhere_is_left_out_by_name(project):
    said = read(project, made_up.Node().uplink().route("eth0", "192.0.2.2", "0.0.0.0/8"))
    assert "0.0.0.0/8 via 192.0.2.2 on eth0, so it is left out" in said
    assert project.full()["LinkConfig/eth0"]["routes"] == [{"gateway": "192.0.2.1"}]


def test_each_hop_of_a_multipath_route_becomes_a_route(project):
    said = read(project, on_a_link().route("", priority=0, nextHops=HOPS))
    assert "multipath default route via 192.0.2.1 on eth0, 192.0.2.2 on eth0" in said
    routes = project.full()["LinkConfig/eth0"]["routes"]
    assert routes == [{"gateway": "192.0.2.1"}, {"gateway": "192.0.2.2", "metric": 1025}]


def test_a_multipath_route_from_bgp_is_named_and_not_written(project):
    assert "is learnt by bgp" in read(project, on_a_link().route("", protocol="bgp", nextHops=HOPS))
    full = project.full()
    assert "routes" not in full["LinkConfig/eth0"]
    assert full["v1alpha1"]["cluster"]["etcd"]["advertisedSubnets"] == ["192.0.2.0/24"]


def test_a_bad_hop_is_one_clear_error(project):
    path = on_a_link().route("", nextHops=["192.0.2.1"]).file(project)
    assert "has a bad `" in project.refused("template", "-t", harness.CONTROLPLANE, "--facts", path)


def test_encrypted_dns_outlasts_an_apply_and_a_rediscovery(new_project, lab):
    project = new_project("v1.14")
    project.add_node(facts=with_dot().file(project), address=lab.add(with_dot().facts()).address)
    before = project.full()["ResolverConfig"]
    assert before["nameservers"][0]["protocol"] == "DoT"
    project.ok("apply", "-f", FILE, "-i")
    project.ok("template", "-f", FILE, "-I", "--rediscover")
    assert project.full()["ResolverConfig"] == before
