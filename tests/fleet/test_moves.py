"""Changes of address. Every address here, old or new, is on loopback."""

import pytest

from tests.fleet import support

ALLOW = "--allow-address-change"


def move(made, name, ip):
    patch = support.link(f"addresses: [{{address: {ip}/24}}]", "routes: [{gateway: 127.0.6.254}]")
    made.project.write(f"patches/nodes/{name}/address.yaml", patch)


def test_an_address_change_in_maintenance_mode_is_refused_and_then_followed(cluster):
    made = cluster(direct=True, installed=False)
    new = made.nodes["cp1"].listen_on("127.0.6.77")
    move(made, "cp1", "127.0.6.77")
    assert "the address that we reach it on" in made.refuses("-i")
    result = made.apply("-i", ALLOW)
    assert support.results(result.out) == {"cp1": "applied"}, result.err
    assert f'nodes=["{new}"]' in made.project.read("nodes/cp1.yaml")
    assert support.results(made.apply().out) == {"cp1": "unchanged"}


@pytest.mark.exhaustive
def test_a_rollout_goes_on_through_endpoints_that_have_moved(cluster):
    made = cluster("cp1", "cp2", "cp3", "w1", direct=True)
    project, old = made.project, {name: node.address for name, node in made.nodes.items()}
    project.ok("talosconfig", "-e", f"{old['cp1']},{old['cp2']}")
    project.replace(
        "nodes/w1.yaml", f'endpoints=["{old["w1"]}"]', f'endpoints=["{old["cp1"]}", "{old["cp2"]}"]'
    )
    new = {}
    for name, ip in (("cp1", "127.0.6.71"), ("cp2", "127.0.6.72")):
        new[name] = made.nodes[name].listen_on(ip)
        move(made, name, ip)
    made.patch(support.LIVE)
    result = made.apply(ALLOW)
    assert list(support.results(result.out).values()) == ["applied"] * 4, result.err
    for file in ("talosconfig", "nodes/w1.yaml"):
        assert [(old[name] in project.read(file), new[name] in project.read(file)) for name in new] == [
            (False, True)
        ] * 2
    assert not made.lab.quorum_lost
    assert set(support.results(made.apply().out).values()) == {"unchanged"}


@pytest.mark.sampled
@pytest.mark.parametrize("files", ["nodes", "nodes/w1.yaml"])
def test_a_node_does_not_take_the_address_of_another(cluster, files):
    made = cluster("cp1", "w1", direct=True)
    move(made, "w1", "127.0.6.1")
    assert "127.0.6.1, which is the address of cp1" in made.project.refused(
        "apply", "-f", files, ALLOW, "--dry-run"
    )


@pytest.mark.exhaustive
def test_two_nodes_do_not_move_to_one_address(cluster):
    made = cluster("cp1", "w1", direct=True)
    for name in made.nodes:
        move(made, name, "127.0.6.77")
    assert "127.0.6.77, which is the address of cp1" in made.refuses(ALLOW, "--dry-run")


def test_a_lost_route_is_refused_on_a_node_that_is_dialled_directly(cluster):
    made = cluster(direct=True)
    made.patch(support.link("addresses: [{address: 127.0.6.1/24}]"))
    assert "lose its default route via 127.0.6.254" in made.refuses()
