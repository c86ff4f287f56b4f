"""Every reference node gives its expected result, and the legacy shape says the same."""

import pytest

from talm_py.gates import lockout
from talm_py.machine import change, facts, model, state
from talm_py.talos import config
from talm_py.yamltree import reader
from tests import harness

NETWORK_KINDS = ("LinkConfig", "BondConfig", "VLANConfig", "BridgeConfig", "Layer2VIPConfig")


def cases(name):
    expected = reader.load_data(harness.fixture(f"{name}.expect").read_text(), name)
    return [expected, *expected.get("also", [])]


def unordered(document):
    return document | (
        {"routes": sorted(document["routes"], key=lambda r: str(sorted(r.items())))}
        if "routes" in document
        else {}
    )


def topology(text):
    declared = model.resolve(config.load_leniently(text, "render"))
    links = {
        link.name: (
            link.kind,
            link.mtu,
            link.members,
            link.parent,
            {address.prefix for address in link.addresses},
            {(r.destination, r.gateway, r.metric) for r in link.routes},
        )
        for link in declared.links.values()
    }
    return (
        links,
        {(vip.ip, vip.link) for vip in declared.vips},
        declared.hostname.name,
        declared.resolver.servers,
    )


def objections(text, name):
    """What the lock-out gate has against installing a config on the fixture, whichever address is dialled."""
    reported = facts.parse(harness.fixture(name).read_text(), name)
    install = change.Change(config.load_leniently(text, "render"), reported, None)
    kept = set(state.read(reported).ips) & set(install.new.network.ips)
    assert kept
    forecasts = [lockout.forecast(install, ip, (), "") for ip in kept]
    return [each for found in forecasts for each in (*found.problems, *found.closed, *found.doubts)]


@pytest.mark.sampled
@pytest.mark.parametrize("preset", ["generic", "cozystack"])
@pytest.mark.parametrize("name", harness.FIXTURES)
def test_expected_result(new_project, name, preset):
    reported = facts.parse(harness.fixture(name).read_text(), name)
    for number, case in enumerate(cases(name)):
        result = new_project("v1.12", preset, case["values"], folder=f"case{number}").render(name)
        if "refuses" in case:
            assert result.code == 1
            assert "advertisedSubnets is empty" in result.err
            continue
        found = harness.documents(result.out)
        legacy = found["v1alpha1"]
        machine = model.resolve(config.load_leniently(result.out, "render"), reported)
        assert [disk.path for disk in machine.disk_selectors[0].matches] == [case["install_disk"]]
        assert legacy["machine"]["install"].get("disk") != case["install_disk"]
        assert found["HostnameConfig"]["hostname"] == case["hostname"]
        assert [server["address"] for server in found["ResolverConfig"]["nameservers"]] == case["nameservers"]
        assert legacy["machine"]["kubelet"]["nodeIP"]["validSubnets"] == case["subnets"]
        assert legacy["cluster"]["etcd"]["advertisedSubnets"] == case["subnets"]
        links = {
            each["name"]: unordered(each) for each in found.values() if each.get("kind") in NETWORK_KINDS
        }
        assert links == {each["name"]: unordered(each) for each in case["documents"]}


@pytest.mark.parametrize("name", harness.FIXTURES)
def test_every_shape_describes_one_topology(new_project, name, snapshot):
    project = new_project(values=cases(name)[-1]["values"])
    described = []
    for version in harness.SHAPES:
        project.pin(version)
        assert project.render(name).out == snapshot(name=version)
        full = project.render(name, "--full").out
        described.append(topology(full))
        assert objections(full, name) == []
        if version != "v1.14":
            project.talosctl_accepts(full)
    assert described[0][0]
    assert described[0] == described[1] == described[2]
