"""Who may open a connection, by the rules of Talos's nftables controller. tests/kernel holds them against Linux."""

import pytest

from tests.machine.support import BLOCK, resolved, rule


@pytest.mark.parametrize(
    ("documents", "admitted"),
    [
        ([], ["192.0.2.5", "198.51.100.5", "2001:db8::5"]),
        ([BLOCK], []),
        ([BLOCK, rule("a", "192.0.2.0/24")], ["192.0.2.5"]),
        ([BLOCK, rule("a", "192.0.2.0/24"), rule("b", "::/0")], ["192.0.2.5", "2001:db8::5"]),
        ([BLOCK, rule("a", "0.0.0.0/0", ports="49000-50000")], ["192.0.2.5", "198.51.100.5"]),
        ([BLOCK, rule("a", "0.0.0.0/0", ports="50001")], []),
        ([BLOCK, rule("a", "0.0.0.0/0", protocol="udp")], []),
        ([rule("a", "0.0.0.0/0")], ["192.0.2.5", "198.51.100.5"]),
        ([rule("a", "192.0.2.0/24"), rule("b", "198.51.100.0/24")], []),
        ([rule("a", "192.0.2.0/24"), rule("b", "0.0.0.0/0")], ["192.0.2.5"]),
        ([rule("a", "192.0.2.0/24", ports="22")], ["192.0.2.5", "198.51.100.5", "2001:db8::5"]),
        # An exception counts against the rule's other entries too.
        ([BLOCK, rule("a", "0.0.0.0/0, except: 192.0.2.0/25", "192.0.2.0/24")], ["198.51.100.5"]),
    ],
)
def test_who_may_call_the_api(documents, admitted):
    firewall = resolved(*documents).firewall
    assert [
        ip for ip in ("192.0.2.5", "198.51.100.5", "2001:db8::5") if firewall.admits(ip, 50000)
    ] == admitted
