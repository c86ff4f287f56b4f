"""Firewalls, doubts and questions, against simulated nodes."""

import asyncio
import dataclasses
import ipaddress

import pytest

from talm_py.actions.apply import proof
from talm_py.api import client, failures
from talm_py.cli import console
from tests import judges
from tests.fleet import support
from tests.machine.support import BLOCK, rule
from tests.sim import support as calls

REST = [rule("rest", "0.0.0.0/0", ports="2379-2380, 6443, 10250, 50001")]
OPEN = "---\n".join([BLOCK, *REST, rule("api", "127.0.0.0/8")])
CLOSED = "---\n".join([BLOCK, *REST])


def test_a_closed_firewall_is_not_installed(cluster):
    made = cluster(installed=False, direct=True)
    made.patch(CLOSED)
    assert "--skip-firewall-check" in made.refuses("-i", "--yes")
    made.patch(OPEN)
    assert made.apply("-i").code == 0
    assert support.results(made.apply().out) == {"cp1": "unchanged"}


@pytest.mark.exhaustive
def test_another_gateway_needs_a_yes_where_there_is_no_trial(cluster):
    made = cluster(installed=False)
    made.patch(support.link("addresses: [{address: 127.0.6.1/24}]", "routes: [{gateway: 127.0.6.253}]"))
    error = made.refuses("-i")
    assert all(words in error for words in ("no trial", "via 127.0.6.254", "via 127.0.6.253", "--yes"))
    assert made.apply("-i", "--yes").code == 0
    made.patch(support.link("addresses: [{address: 127.0.6.1/24}]", "routes: [{gateway: 127.0.6.252}]"))
    assert "not tried first" in made.apply("--mode", "staged", "--dry-run").err
    assert "not tried first" not in made.apply("--dry-run").err


@pytest.mark.exhaustive
def test_a_fixed_address_is_left_to_dhcp_only_after_a_yes_and_a_trial(cluster):
    made = cluster()
    leased = "{apiVersion: v1alpha1, kind: DHCPv4Config, name: eth0}"
    made.patch(f"{support.link('mtu: 1500')}---\n{leased}")
    assert "stays only if DHCP gives the same address" in made.refuses()
    assert "leave out --mode" in made.refuses("--yes", "--mode", "no-reboot")
    assert support.results(made.apply("--yes").out) == {"cp1": "applied"}


@pytest.mark.exhaustive
def test_a_trial_behind_an_endpoint_is_proved_over_a_new_connection(cluster):
    made = cluster("cp1", "w1")
    worker = (
        "apply",
        "-f",
        "nodes/w1.yaml",
        "--nodes",
        "127.0.6.2",
        "-e",
        made.nodes["cp1"].address,
        *support.QUICK,
    )
    before = made.nodes["w1"].state().active
    made.project.write("patches/nodes/w1/firewall.yaml", CLOSED)
    result = made.project.run(*worker, "--skip-firewall-check", "--timeout", "1500ms")
    assert "takes no new connection from its endpoint" in result.err
    assert (support.results(result.out), made.nodes["w1"].state().active) == ({"w1": "reverted"}, before)
    made.project.write("patches/nodes/w1/firewall.yaml", OPEN)
    assert support.results(made.project.ok(*worker).out) == {"w1": "applied"}


@pytest.mark.sampled
@pytest.mark.parametrize(("firewall", "survives"), [(CLOSED, True), (rule("api", "203.0.113.0/24"), False)])
def test_an_open_connection_outlives_only_a_firewall_that_blocks_by_default(lab, firewall, survives):
    node = lab.add(support.machine("cp1", 1).facts(), listen="127.0.6.1:0", config=calls.config())
    target = dataclasses.replace(calls.aim(node), timeout=0.4)

    async def answers(connected):
        try:
            return bool(await connected.version())
        except failures.ApiError:
            return False

    async def run():
        async with client.connect(calls.aim(node)) as sender, client.connect(target) as old:
            assert await answers(old) or await answers(old)
            await sender.apply(calls.config() + b"---\n" + firewall.encode(), client.model.Mode.NO_REBOOT)
            async with client.connect(target) as new:
                return await answers(old) or await answers(old), await answers(new)

    assert asyncio.run(run()) == (survives, False)


@pytest.mark.parametrize("host", ["192.0.2.21", "2001:db8::21"])
def test_each_spelling_is_new_and_means_the_same(host):
    spellings = {proof.respell(host) for _ in range(20)}
    assert len(spellings) > 10
    meant = {ipaddress.ip_address(each) for each in spellings}
    assert {str(ip.ipv4_mapped or ip) for ip in meant} == {host}


def test_gos_grpc_reaches_and_verifies_a_node_under_such_a_spelling(cluster):
    """An endpoint dials with the same libraries as talosctl."""
    made = cluster(bootstrap=False, direct=True)
    host, port = made.nodes["cp1"].address.split(":")
    flags = (
        "--talosconfig",
        made.project.root / "talosconfig",
        "-e",
        f"[{proof.respell(host)}]:{port}",
        "-n",
        host,
    )
    result = judges.talosctl("version", *flags)
    assert (result.returncode, "simulated" in result.stdout) == (0, True), result.stderr


@pytest.mark.exhaustive
def test_on_a_terminal_a_reboot_or_a_rename_is_asked_about(cluster, monkeypatch):
    made, asked = cluster("cp1", "w1"), []
    made.patch(support.REBOOT)
    made.project.write(
        "patches/nodes/w1/name.yaml", "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: other\n"
    )
    with monkeypatch.context() as terminal:
        terminal.setattr("sys.stdin.isatty", lambda: True)
        terminal.setattr(console.Console, "confirm", lambda _, question: asked.append(question))
        assert "the node is renamed from w1 to other" in made.refuses("--mode", "auto")
    assert asked == ["Will reboot: cp1, w1\nWill be renamed: w1 (to other)\nGo on?"]
    assert made.apply("--mode", "auto").code == 0
