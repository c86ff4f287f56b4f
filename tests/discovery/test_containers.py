"""Talos in a container: no disks, and a link that is the runtime's."""

import pytest

from tests import harness
from tests.discovery import made_up
from tests.fleet import support


def container(version="v1.12.6"):
    node = made_up.Node("cp1", version, disk=False).link("eth0", "veth", operationalState="up", flags="UP")
    node.address("eth0", "192.0.2.4/24").route("eth0", "192.0.2.1", priority=0, protocol="boot")
    return node.add("PlatformMetadatas", "platformmetadata", {"platform": "container"}, "runtime")


@pytest.mark.parametrize(
    ("version", "preset"),
    [
        ("v1.11", "generic"),
        pytest.param("v1.12", "cozystack", marks=pytest.mark.exhaustive),
        ("v1.14", "generic"),
    ],
)
def test_a_container_gets_a_config_that_leaves_its_link_alone(new_project, version, preset):
    project = new_project(version, preset, {"disks": [{"match": {"serial": "A"}, "role": "system"}]})
    file = project.add_node(facts=container(f"{version}.0").disk("sda").file(project))
    text = project.ok("template", "-f", file, "--full").out
    assert "eth0" not in text
    assert not harness.documents(text)["v1alpha1"]["machine"].get("install", {}).keys() & {
        "disk",
        "diskSelector",
    }
    assert "disk" not in project.ok("validate").err
    if version != "v1.14":
        project.talosctl_accepts(text, mode="container")


def test_a_container_is_held_to_the_rules_of_its_mode(project):
    project.add_node(facts=container().file(project))
    project.write(
        "patches/cluster/dns.yaml", "machine: {features: {hostDNS: {forwardKubeDNSToHost: false}}}\n"
    )
    assert "must be true in container mode" in project.run("validate").err


@pytest.mark.parametrize(
    ("version", "patch"),
    [
        pytest.param("v1.12", "machine: {install: {disk: /dev/sda}}\n", marks=pytest.mark.exhaustive),
        ("v1.11", "machine: {network: {interfaces: [{interface: eth0, ignore: true}]}}\n"),
    ],
)
def test_a_container_is_discovered_and_applied(new_project, lab, version, patch):
    project, running = new_project(version), lab.add(container().facts())
    project.write("patches/cluster/as-talosctl.yaml", patch)
    project.ok(
        "discover", "--nodes", running.address, "-e", running.address, "-i", "-t", harness.CONTROLPLANE
    )
    project.ok("validate", "--strict")
    project.ok("apply", "-f", "nodes", "-i")
    project.ok("template", "-f", "nodes", "-I")
    project.write("patches/cluster/label.yaml", support.LIVE)
    assert support.results(project.ok("apply", "-f", "nodes", *support.QUICK).out) == {"cp1": "applied"}
