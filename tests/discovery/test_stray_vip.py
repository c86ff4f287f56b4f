"""A floatingIP that no peer could reach."""

import pytest

from tests.discovery import made_up

VIP = {"floatingIP": "198.51.100.10", "advertisedSubnets": ["192.0.2.0/24"]}
PATCH = "apiVersion: v1alpha1\nkind: LinkConfig\nname: %s\naddresses: [{address: 198.51.100.4/24}]\n"
STRAY = "floatingIP 198.51.100.10 goes on eth0, and is in none of its subnets (192.0.2.0/24)"


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("version", "values", "patched", "role", "warned"),
    [
        pytest.param("v1.11", {}, "", "controlplane", True, marks=pytest.mark.exhaustive),
        ("v1.12", {}, "", "controlplane", True),
        pytest.param(
            "v1.12",
            {"network": {"linkIdentity": "mac"}},
            "",
            "controlplane",
            True,
            marks=pytest.mark.exhaustive,
        ),
        ("v1.12", {}, "eth1", "controlplane", True),
        ("v1.12", {}, "eth0", "controlplane", False),
        ("v1.12", {"vipLink": "eth0"}, "", "controlplane", False),
        ("v1.12", {"floatingIP": "192.0.2.10"}, "", "controlplane", False),
        pytest.param("v1.12", {}, "", "worker", False, marks=pytest.mark.exhaustive),
    ],
)
def test_it_is_called_out_by_template_and_validate(new_project, version, values, patched, role, warned):
    project = new_project(version, values=VIP | values)
    if patched:
        project.write("patches/cluster/private.yaml", PATCH % patched)
    file = project.add_node(facts=made_up.Node().uplink().link("eth1").file(project), role=role)
    for said in (project.ok("template", "-f", file, "--offline").err, project.ok("validate").err):
        assert (said.count(STRAY), said.count("floatingIP")) == (warned, warned)


def test_one_with_no_link_at_all_is_called_out_too(new_project):
    project = new_project(values=VIP)
    file = project.add_node(facts=made_up.Node().link("eth0").address("eth0", "192.0.2.4/24").file(project))
    for said in (project.ok("template", "-f", file, "--offline").err, project.ok("validate").err):
        assert said.count("floatingIP is left out") == 1
