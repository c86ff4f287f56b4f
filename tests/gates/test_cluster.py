"""`validate` holds each node against the others, with no network."""

import json

import pytest

from talm_py.sim import invented
from tests.machine.support import BLOCK, document, rule

LAN = "192.0.2.0/24"
NEEDED = {"api": "50000", "trustd": "50001", "etcd": "2379-2380", "kube": "6443", "kubelet": "10250"}


@pytest.fixture
def nodes(new_project, tmp_path):
    project = new_project()
    for number, name in enumerate(["cp1", "cp2", "w1"], 11):
        made = invented.Machine(name, number, "v1.12.6").disk("sda").nic("eth0")
        path = tmp_path / "found.yaml"
        path.write_text(made.address("eth0", f"192.0.2.{number}/24", "192.0.2.1").facts().dump())
        project.add_node(name, path, "worker" if name == "w1" else "controlplane", f"192.0.2.{number}")
    project.replace("nodes/w1.yaml", 'endpoints=["192.0.2.13"]', 'endpoints=["192.0.2.11"]')
    return project


def report(project, documents, *flags):
    project.write("patches/cluster/a.yaml", "---\n".join(documents))
    found = json.loads(project.run("validate", "-o", "json", *flags).out)
    assert {each["file"] for each in found["errors"] + found["warnings"]} <= {"patches/cluster/a.yaml"}
    return ["\n".join(each["message"] for each in found[key]) for key in ("errors", "warnings")]


def firewall(**sources):
    rules = [rule(name, sources.get(name, LAN), ports=ports) for name, ports in NEEDED.items()]
    return [BLOCK, *rules, rule("vxlan", sources.get("vxlan", LAN), ports="4789", protocol="udp")]


def test_each_port_is_refused_or_warned_of_by_its_harm(nodes):
    assert report(nodes, firewall()) == ["", ""]
    assert report(nodes, firewall(etcd="192.0.2.8/29, except: 192.0.2.13/32", kubelet="192.0.2.8/29")) == [
        "",
        "",
    ]
    for name, sources, error, warning in [
        ("api", "192.0.2.12/31", "(port 50000) of w1 to the endpoint cp1 (192.0.2.11)", ""),
        ("etcd", "192.0.2.11/32", "the firewall of cp1 closes etcd (2380/tcp) to cp2 (192.0.2.12)", ""),
        ("trustd", "192.0.2.8/29, except: 192.0.2.13/32", "closes trustd (50001/tcp) to w1", ""),
        ("kube", "203.0.113.0/24", "closes the Kubernetes API (6443/tcp) to cp2 (192.0.2.12), w1", ""),
        ("kubelet", "203.0.113.0/24", "", "the firewall of w1 closes the kubelet (10250/tcp) to cp1"),
        ("vxlan", "203.0.113.0/24", "", "closes Flannel (4789/udp)"),
    ]:
        errors, warnings = report(nodes, firewall(**{name: sources}))
        assert (error in errors, bool(errors)) == (True, bool(error)), errors
        assert warning in warnings


def test_a_firewall_that_admits_nobody_is_refused(nodes):
    assert "close the Talos API (port 50000) to everyone" in report(nodes, [BLOCK], "-f", "nodes/w1.yaml")[0]


def test_nodes_that_are_not_selected_count_too(nodes):
    assert "to cp2" in report(nodes, [rule("etcd", "192.0.2.11/32", ports="2380")], "-f", "nodes/cp1.yaml")[0]
    vip = document("Layer2VIPConfig", "name: 192.0.2.13, link: eth0")
    assert report(nodes, [vip], "-f", "nodes/cp1.yaml") == [
        "the VIP 192.0.2.13 of cp1 is the address of w1",
        "",
    ]
    route = document("LinkConfig", "name: eth0, routes: [{$patch: replace}, {gateway: 192.0.2.12}]")
    assert (
        report(nodes, [route], "-f", "nodes/w1.yaml")[0]
        == "the gateway 192.0.2.12 of w1 is the address of cp2"
    )
