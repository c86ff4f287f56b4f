"""Aliases, by the rules of Talos's link alias controller in each release."""

import random

import pytest

from talm_py.machine import model
from tests.machine import support
from tests.machine.support import alias, bus, document, resolved
from tests.talos import samples

RIVALS = [alias("wan", bus(0)), alias("lan", 'mac(link.permanent_addr) == "02:00:5e:00:53:0b"')]


def addressed(name):
    return document("LinkConfig", f"name: {name}, addresses: [{{address: 192.0.2.11/24}}]")


@pytest.mark.parametrize(("release", "winner"), [("v1.12", "wan"), ("v1.13", "lan"), ("v1.14", "lan")])
def test_a_link_keeps_its_first_alias(release, winner):
    loser = ({"wan", "lan"} - {winner}).pop()
    sound = resolved(*RIVALS, addressed(winner), release=release)
    assert (sound.aliases, sound.network.ips, sound.missing_links) == (
        {"eth0": winner},
        {"192.0.2.11": "eth0"},
        [],
    )
    stranded = resolved(*RIVALS, addressed(loser), release=release)
    assert stranded.network.ips == {}
    (problem,) = stranded.missing_links
    assert f"no link `{loser}`" in problem.message
    assert f"eth0 is already called `{winner}`" in problem.hint


def test_the_release_of_the_node_decides_and_not_the_pin():
    assert resolved(*RIVALS, release="v1.12", on=support.machine("v1.13.9")).aliases == {"eth0": "lan"}


def test_a_pattern_numbers_the_free_links_by_mac():
    assert resolved(alias("net%d", "true")).aliases == {"eth1": "net0", "eth0": "net1", "eth2": "net2"}
    taken = resolved(alias("net%d", "true"), alias("admin", bus(1)), addressed("net2"))
    assert taken.aliases == {"eth1": "admin", "eth0": "net0", "eth2": "net1"}
    assert taken.missing_links[0].hint == "`net%d` numbers only 2 of the links, from 0"


def test_a_pattern_goes_by_the_current_mac_where_there_is_no_permanent_one():
    made = support.machine(macs=[5]).link("eth1", hardwareAddr="02:00:5E:00:53:0A")
    made.link("eth2", hardwareAddr="02:00:5e:00:53:01", permanentAddr="02:00:5e:00:53:09")
    assert resolved(alias("n%d", "true"), on=made).aliases == {"eth0": "n0", "eth2": "n1", "eth1": "n2"}


def test_v1_12_has_no_patterns():
    assert resolved(alias("net%d", "true"), release="v1.12").aliases == {}
    assert resolved(alias("net%d", bus(0)), release="v1.12").aliases == {"eth0": "net%d"}


@pytest.mark.parametrize("release", ["v1.12", "v1.13"])
def test_a_fixed_name_that_matches_several_is_skipped_even_if_one_is_free(release):
    found = resolved(alias("a", bus(0)), alias("b", f"{bus(0)} || {bus(1)}"), addressed("b"), release=release)
    assert found.aliases == {"eth0": "a"}
    assert "matches eth0 and eth1" in found.missing_links[0].hint


def test_only_physical_links_get_an_alias():
    made = support.machine(macs=[1]).vlan("eth0", 7)
    assert resolved(alias("only", "true"), on=made).aliases == {"eth0": "only"}


def test_a_real_name_wins_over_an_alias():
    assert resolved(alias("eth1", bus(0)), addressed("eth1")).network.ips == {"192.0.2.11": "eth1"}


@pytest.mark.parametrize(("release", "found"), [("v1.8", False), ("v1.9", True)])
def test_alternative_names_count_from_v1_9(release, found):
    machine = resolved(support.interfaces("{interface: enp1s0, mtu: 9000}"), release=release)
    assert (machine.links["eth1"].mtu == 9000, machine.missing_links == []) == (found, found)


def test_a_legacy_vlan_is_named_after_the_alias():
    machine = resolved(alias("up", bus(0)), support.interfaces("{interface: up, vlans: [{vlanId: 7}]}"))
    assert machine.links["up.7"].parent == "eth0"


@pytest.mark.sampled
@pytest.mark.parametrize("release", ["v1.13", "v1.14"])
@pytest.mark.parametrize("seed", range(25))
def test_the_order_of_alias_documents_changes_nothing(release, seed):
    chance = random.Random(seed)
    matches = [bus(0), bus(0), bus(1), bus(2), "true", f"{bus(0)} || {bus(2)}", "false"]
    names = chance.sample(["lan", "wan", "net%d", "a%d", "net0", "Z", "eth2"], 4)
    aliases = [alias(name, chance.choice(matches)) for name in names]
    used = addressed(chance.choice(names).replace("%d", "0"))
    verdicts = []
    for _ in range(4):
        chance.shuffle(aliases)
        machine = resolved(*aliases, used, release=release)
        verdicts.append((machine.aliases, machine.network, machine.missing_links))
    assert verdicts == verdicts[:1] * 4


def test_recorded_facts_do_not_judge_a_selector_on_what_they_leave_out():
    config = samples.composed(
        alias("fast", "link.speed_megabits > 1000"),
        alias("up%d", "link.link_state"),
        document("BondConfig", "name: bond0, links: [fast, up1]"),
        release="v1.13",
    )
    machine = model.resolve(config, support.with_links("eth0"))
    assert (machine.missing_links, machine.links_are_known) == ([], False)
    assert "no link `fast`" in model.resolve(config, support.machine().facts()).missing_links[0].message
