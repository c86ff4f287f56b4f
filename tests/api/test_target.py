import pytest

from talm_py import errors
from talm_py.api import failures, talosconfig, target
from tests.sim import support


@pytest.mark.parametrize(
    ("text", "dialled"),
    [
        ("192.0.2.1", "192.0.2.1:50000"),
        ("Node.example.org:50001", "node.example.org:50001"),
        ("https://node.example.org", "node.example.org:443"),
        ("https://node.example.org:8443/", "node.example.org:8443"),
        ("2001:DB8::1", "[2001:db8::1]:50000"),
        ("[2001:db8::1]", "[2001:db8::1]:50000"),
        ("[2001:db8::1]:7", "[2001:db8::1]:7"),
    ],
)
def test_address_forms(text, dialled):
    assert str(target.parse_address(text)) == dialled


@pytest.mark.parametrize(
    "text", ["", "a b", "a..b", "a:65536", "a:b", "[a]:1", "http://a", "https://me:hunter2@a"]
)
def test_bad_addresses(text):
    with pytest.raises(errors.TalmError, match="not a node address") as caught:
        target.parse_address(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("node", "endpoints", "routes"),
    [
        ("b", [], [("b:50000", None)]),
        ("b", ["a", "b:50000"], [("b:50000", None), ("a:50000", "b")]),
        ("b:7", ["a"], [("a:50000", "b")]),
        ("a:7", ["a:8", "a:9"], [("a:7", None)]),  # a:8 would take the request for its own
    ],
)
def test_routes(node, endpoints, routes):
    found = target.Target(node, tuple(endpoints), support.credentials()).routes()
    assert [(str(route.endpoint), route.forward_to) for route in found] == routes


def test_in_maintenance_mode_the_node_itself_is_dialled():
    assert target.Target("b:7", ("a",), None).routes() == [target.Route(target.Address("b", 7))]


def test_a_fingerprint_must_look_like_one():
    with pytest.raises(errors.TalmError, match="not a certificate fingerprint"):
        target.Target("a", (), None, fingerprints=("ab:cd",))


def test_a_talosconfig_round_trip():
    data = talosconfig.issue(support.secrets(), "lab", ["a"], ["b"])
    found = talosconfig.credentials(data, "talosconfig")
    assert (found.ca, found.endpoints, found.nodes) == (support.secrets().pem("certs.os.crt"), ("a",), ("b",))
    assert "KEY" not in repr(target.Target("a", (), found))


@pytest.mark.parametrize(
    ("change", "context", "message"),
    [
        ({}, "prod", "no context 'prod'"),
        ({"key": "hunter2"}, None, "contexts.lab.key is not base64"),
        ({"ca": None}, None, "contexts.lab.ca is missing"),
        ({"endpoints": "a"}, None, "not a list"),
        ({"crt": None, "auth": {"basic": {"password": "hunter2"}}}, None, "does not support"),
    ],
)
def test_bad_talosconfigs(change, context, message):
    data = talosconfig.issue(support.secrets(), "lab", [])
    data["contexts"]["lab"] |= change
    with pytest.raises(errors.TalmError, match=message) as caught:
        talosconfig.credentials(data, "talosconfig", context)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("needs a reboot\ndiff:\n--- a\n+ password: hunter2", "needs a reboot"),
        ("unknown keys found during decoding:\nmachine:\n    tokn: |\n        hunter2\n", "tokn:"),
        ("line 3: cannot construct !!str `hunter2...` into int", "into int"),
        ("bad token hunter.2222222222222222", "bad token"),
        ("bad secret hunter" + "A" * 37 + "=", "bad secret"),
    ],
)
def test_a_nodes_error_is_shown_without_the_config_in_it(text, kept):
    shown = failures.scrub(text)
    assert kept in shown and "hunter" not in shown
