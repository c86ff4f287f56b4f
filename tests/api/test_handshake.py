"""An endpoint that cannot make a TLS connection to a node has sent it nothing."""

import pytest

from talm_py.api import failures, wire
from talm_py.sim import refusals, service
from tests.sim import support

PREFIX = 'connection error: desc = "transport: authentication handshake failed: '


@pytest.mark.parametrize(
    ("reason", "words", "outside"),
    [
        (
            "tls: failed to verify certificate: x509: certificate signed by unknown authority",
            "maintenance mode",
            True,
        ),
        ("EOF", "failed: EOF", False),
    ],
)
def test_a_failed_handshake_is_no_lost_reply(lab, monkeypatch, reason, words, outside):
    node = lab.add(support.fixture("single-nic"), config=support.config())

    def fail(call):
        raise refusals.Refusal(failures.Code.UNAVAILABLE, f'{PREFIX}{reason}"')

    monkeypatch.setitem(service.HANDLERS, wire.REBOOT, (fail, ("os:admin",)))
    with pytest.raises(failures.ConnectError, match=words) as caught:
        support.call(support.aim(node, via=[node]), "reboot")
    assert (caught.value.sent, caught.value.is_outside_cluster) == (False, outside)


def test_an_endpoint_in_maintenance_mode_says_nothing_of_the_node(lab):
    blank, node = (
        lab.add(support.fixture("no-route")),
        lab.add(support.fixture("single-nic"), config=support.config()),
    )
    for target, outside in [(support.aim(node, via=[blank]), False), (support.aim(blank), True)]:
        with pytest.raises(failures.ConnectError) as caught:
            support.call(target, "version")
        assert caught.value.is_outside_cluster == outside
