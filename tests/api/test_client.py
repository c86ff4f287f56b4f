import asyncio
import dataclasses
import datetime
import socket
import ssl

import pytest

from talm_py import errors
from talm_py.api import client, failures, target, tls, wire
from talm_py.machine import facts
from talm_py.sim import lab as labs
from talm_py.talos import pki
from tests.sim import support

Cause, Code, Fault = failures.Cause, failures.Code, labs.Fault


@pytest.fixture
def fresh(lab):
    return lab.add(support.fixture("bond-vlan"))


@pytest.fixture
def node(lab):
    return lab.add(support.fixture("single-nic"), config=support.config())


def signed(roles=("os:admin",), cluster="lab", **when):
    secrets = support.secrets(cluster)
    pair = pki.issue_client(pki.Pair(secrets.pem("certs.os.crt"), secrets.pem("certs.os.key")), roles, **when)
    return dataclasses.replace(support.credentials(), crt=pair.crt, key=pair.key)


def cause(aimed):
    with pytest.raises(failures.ConnectError) as caught:
        support.call(aimed, "reboot")
    assert caught.value.hints and not caught.value.sent
    return caught.value.cause


def test_resources_arrive_as_the_facts_have_them(fresh):
    for kind in (facts.LINKS, facts.ROUTES, facts.DISKS):
        assert support.call(fresh, "list", *kind) == support.fixture("bond-vlan").all(kind)
    assert support.call(fresh, "get", *facts.LINKS, "bond1").spec["mtu"] == 9000
    assert support.call(fresh, "get", *facts.LINKS, "eth9") is None
    assert support.call(fresh, "list", facts.LINKS.type, "runtime") == []
    with pytest.raises(failures.StatusError, match="not supported"):
        support.call(fresh, "list", "links", "network")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("links", facts.LINKS),
        ("Disk", facts.DISKS),
        ("disks.block", facts.DISKS),
        ("mc", facts.MACHINE_CONFIG),
    ],
)
def test_aliases(fresh, name, kind):
    definition = support.call(fresh, "resolve", name)
    assert (definition.type, definition.default_namespace) == kind
    assert definition.sensitive == (name == "mc")


@pytest.mark.parametrize(("name", "message"), [("lnks", "no resource type"), ("rs", "ambiguous")])
def test_a_name_must_fit_one_type(fresh, name, message):
    with pytest.raises(failures.UnknownResourceError, match=message):
        support.call(fresh, "resolve", name)


def test_each_connection_failure_names_its_cause_and_sends_nothing(fresh, node):
    long_ago = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    assert cause(support.aim(node, insecure=True)) is Cause.NODE_CONFIGURED
    assert cause(support.aim(fresh)) is Cause.NODE_IN_MAINTENANCE
    assert cause(support.aim(node, credentials=support.credentials("other"))) is Cause.WRONG_CA
    assert cause(support.aim(node, credentials=signed(start=long_ago))) is Cause.CERTIFICATE_EXPIRED
    assert cause(support.aim(node, credentials=signed(cluster="other"))) is Cause.CERTIFICATE_REJECTED
    assert (
        cause(support.aim(fresh, insecure=True, fingerprints=(node.fingerprint,)))
        is Cause.FINGERPRINT_MISMATCH
    )
    assert not fresh.state().calls and not node.state().calls
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert cause(target.Target(f"127.0.0.1:{closed.getsockname()[1]}", (), None)) is Cause.UNREACHABLE


def test_the_right_fingerprint_and_skip_verify_get_through(fresh, node):
    assert support.call(support.aim(fresh, insecure=True, fingerprints=(fresh.fingerprint,)), "version")
    wrong_ca = dataclasses.replace(support.credentials(), ca=support.credentials("other").ca)
    assert support.call(support.aim(node, credentials=wrong_ca, skip_verify=True), "version") == "v1.12.6"


@pytest.mark.parametrize("form", ["localhost:{}", "https://127.0.0.1:{}", "[::ffff:127.0.0.1]:{}"])
def test_other_address_forms_reach_the_node(fresh, form):
    if "::" in form:
        try:
            socket.socket(socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6")
    address = form.format(fresh.address.rpartition(":")[2])
    assert support.call(target.Target(address, (), None), "version") == "v1.12.6"


def test_a_key_that_does_not_match_its_certificate(node):
    broken = dataclasses.replace(support.credentials(), key=pki.new_key("ed25519"))
    with pytest.raises(errors.TalmError, match="does not match"):
        support.call(support.aim(node, credentials=broken), "version")


def test_the_fallback_for_systems_without_dev_fd_loads_the_key():
    ours, context = support.credentials(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_through_encrypted_file(context, ours.crt, ours.key.replace("ED25519 ", ""))
    with pytest.raises(ssl.SSLError, match="KEY_VALUES_MISMATCH"):
        tls.load_through_encrypted_file(context, ours.crt, pki.new_key("ed25519").replace("ED25519 ", ""))


def test_a_reader_may_not_see_the_config(node):
    reader = support.aim(node, credentials=signed(["os:reader"]))
    assert support.call(reader, "version") == "v1.12.6"
    with pytest.raises(failures.StatusError) as caught:
        support.call(reader, "machine_config")
    assert caught.value.code is Code.PERMISSION_DENIED and "role" in caught.value.hints[0]


def test_any_call_fails_over_while_nothing_was_sent(lab):
    first, second, third = support.control_planes(lab)
    worker = lab.add(support.fixture("dual-stack"), config=support.config(role="worker"))
    first.inject(Fault.DOWN)
    support.call(support.aim(third, via=[first, worker, second]), "reboot")
    assert ["Reboot" in node.state().calls for node in lab.nodes] == [False, False, True, False]
    with pytest.raises(failures.ConnectError) as caught:
        support.call(support.aim(first, via=[first, worker, second]), "reboot")
    assert len(caught.value.problems) == 3


@pytest.mark.sampled
@pytest.mark.parametrize("forwarded", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments", "repeated"),
    [
        ("version", {}, True),
        ("kubeconfig", {}, True),
        ("apply", {"mode": "no-reboot"}, True),
        ("apply", {"mode": "staged"}, True),
        ("apply", {"mode": "auto", "dry_run": True}, True),
        ("apply", {"mode": "auto"}, False),
        ("apply", {"mode": "try"}, False),
        ("reboot", {}, False),
        ("upgrade", {"image": "installer:v1.13.0", "force": True}, False),
        ("reset", {"graceful": False, "reboot": True, "wipe": ["EPHEMERAL"]}, False),
    ],
)
def test_only_safe_calls_are_repeated_after_a_lost_reply(lab, node, forwarded, name, arguments, repeated):
    aimed = support.aim(
        node, via=forwarded and [lab.add(support.fixture("no-route"), config=support.config())]
    )
    arguments = arguments | ({"data": support.config()} if name == "apply" else {})
    node.inject(Fault.DROP_REPLY)
    if repeated:
        assert support.call(aimed, name, **arguments)
    else:
        with pytest.raises(failures.NoReplyError) as caught:
            support.call(aimed, name, **arguments)
        assert caught.value.sent
    assert len(node.state().calls) == 1 + repeated


def test_a_repeated_bootstrap_takes_already_exists_for_success(node):
    node.inject(Fault.DROP_REPLY)
    support.call(node, "bootstrap")
    assert node.state().calls == ("Bootstrap", "Bootstrap")
    with pytest.raises(failures.StatusError) as caught:
        support.call(node, "bootstrap")
    assert caught.value.code is Code.ALREADY_EXISTS


def test_a_lost_request_stays_maybe_sent_when_the_retry_cannot_connect(node):
    node.inject(Fault.DROP_REPLY)
    node.inject(Fault.DOWN, on="ApplyConfiguration")
    with pytest.raises(failures.NoReplyError):
        support.call(node, "apply", support.config(), "no-reboot")


def test_a_slow_node_meets_the_deadline(node):
    node.inject(Fault.LATENCY, seconds=3600, times=None)
    with pytest.raises(failures.NoReplyError) as caught:
        support.call(node, "upgrade", "installer:v1.13.0", timeout=0.05)
    assert caught.value.timed_out


def test_an_oversized_reply_is_refused(fresh, monkeypatch):
    monkeypatch.setattr(wire, "MAX_MESSAGE", 2000)
    with pytest.raises(failures.BadReplyError, match="larger than"):
        support.call(fresh, "list", *facts.LINKS)


def test_concurrent_calls_and_a_reboot_on_one_handle(lab, node):
    async def run():
        async with client.connect(support.aim(node)) as connected:
            before = await asyncio.gather(*(connected.boot_id() for _ in range(10)))
            await connected.reboot()
            await asyncio.to_thread(lab.settle)
            return {*before, await connected.boot_id()}

    assert len(asyncio.run(run())) == 2


@pytest.mark.parametrize("wipe", [[], "STATE"])
def test_a_reset_never_wipes_the_disk_by_omission(node, wipe):
    with pytest.raises(ValueError, match="wipe"):
        support.call(node, "reset", graceful=True, reboot=True, wipe=wipe)
    assert not node.state().calls
