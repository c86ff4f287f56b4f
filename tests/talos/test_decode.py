"""What strict decoding says."""

import pytest

from talm_py import errors
from tests.talos import samples

document = samples.document


def problems(text, **options):
    with pytest.raises(errors.TalmError) as caught:
        samples.loaded(text, **options)
    return caught.value.problems


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        (
            "machine: {network: {nameServers: []}}",
            "unknown key `machine.network.nameServers`",
            "`nameservers`?",
        ),
        (document("LinkConfg", "name: a"), "unknown kind `LinkConfg`", "did you mean `LinkConfig`?"),
        (
            document("VRFConfig"),
            "`VRFConfig` needs Talos v1.13; this project pins v1.12",
            "raise talosVersion",
        ),
        (
            document("ResolverConfig", "hostDNS: {}"),
            "`ResolverConfig.hostDNS` needs Talos v1.14",
            "talosVersion",
        ),
        ("machine: {zzz: 1}", "unknown key `machine.zzz`", "validation.allow"),
        ("machine: {token: !secret a}", "unknown tag on `machine.token`", "quote a value"),
        ("machine: {}\n---\nmachine: {}", "the v1alpha1 document is repeated", "join the two"),
        (
            "machine: {kubelet: {extraConfig: &a {zzz: 1}}, time: *a}",
            "unknown key `machine.time.zzz`",
            "allow",
        ),
    ],
)
def test_message_and_hint(text, message, hint):
    (problem,) = problems(text)
    assert problem.message.startswith(message)
    assert hint in problem.hint


def test_every_problem_is_found_and_no_value_is_quoted():
    found = problems("machine:\n  ca: {key: hunter2}\n  install:\n    wipe: hunter2\n  certSANs: hunter2\n")
    assert [problem.where.line for problem in found] == [2, 4, 5]
    assert not any("hunter" in f"{problem} {problem.hint}" for problem in found)


def test_allowed_paths_and_kinds_pass_through_unchanged():
    text = "machine: {network: {interfaces: [{interface: a, later: {b: [1]}}]}}\n---\n"
    text += document("LaterConfig", "name: x, size: 1")
    loaded = samples.loaded(text, allowed=["machine.network.interfaces.later", "LaterConfig"]).normalised()
    assert loaded.legacy.get("machine", "network", "interfaces") == [{"interface": "a", "later": {"b": [1]}}]
    assert loaded.body("LaterConfig", "x").get("size") == 1
    assert len(problems(text)) == 2


def test_allowing_one_key_does_not_allow_its_neighbours():
    (problem,) = problems(document("OOMConfig", "later: 1, other: 2"), allowed=["OOMConfig.later"])
    assert problem.message == "unknown key `OOMConfig.other`"
