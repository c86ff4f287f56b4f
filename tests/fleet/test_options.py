"""Chart.yaml's standing options, `--debug`, and what `apply` refuses with no node."""

import base64

import pytest

from talm_py.api import client
from tests import harness
from tests.fleet import support

HEAD = "apiVersion: v1alpha1\nkind: "
KEY = base64.b64encode(bytes(range(32))).decode()


def set_options(project, section, text):
    blocks = project.read("Chart.yaml").split("\n")
    kept, inside = [], False
    for line in blocks:
        inside = line.startswith(f"{section}:") or (inside and line.startswith(" "))
        kept += [] if inside else [line]
    project.write("Chart.yaml", "\n".join([*kept, f"{section}: {text}\n"]))


@pytest.mark.exhaustive
def test_the_charts_timeout_is_the_default_of_a_try(cluster):
    made = cluster()
    set_options(made.project, "applyOptions", "{timeout: 7m}")
    made.patch(support.NETWORK)
    assert "reverts after 7m" in made.apply("--mode", "try").out
    made.nodes["cp1"].expire_try()
    assert "reverts after 9m" in made.apply("--mode", "try", "--timeout", "9m").out


def test_the_charts_fingerprints_are_checked_unless_the_flag_names_others(cluster):
    made = cluster(installed=False)
    set_options(made.project, "applyOptions", f"{{certFingerprints: ['{KEY}']}}")
    assert "fingerprint" in made.refuses("-i")
    assert made.apply("-i", "--cert-fingerprint", made.nodes["cp1"].fingerprint).code == 0


@pytest.mark.parametrize(("flags", "expected"), [((), True), (("--stage=false", "--force=false"), False)])
@pytest.mark.exhaustive
def test_the_charts_upgrade_options_yield_to_flags(cluster, monkeypatch, flags, expected):
    made, sent, upgrade = cluster(), {}, client.Node.upgrade

    def noted(node, image, **options):
        sent.update(options)
        return upgrade(node, image, **options)

    monkeypatch.setattr(client.Node, "upgrade", noted)
    set_options(made.project, "upgradeOptions", "{stage: true, force: true, preserve: true}")
    made.project.ok("upgrade", "-f", "nodes", "--image", "r.example/i:v1.13.9", *support.QUICK, *flags)
    assert (sent["stage"], sent["force"], sent["preserve"]) == (expected, expected, False)


def test_debug_prints_the_templates_without_secrets_and_dials_nothing(cluster):
    made = cluster(installed=False)
    made.project.set_secret_values({"extraSysctls": {"kernel.domainname": "hunter2-hunter2"}})
    made.project.ok("template", "-f", "nodes", "-I", "--offline")
    result = made.apply("--debug")
    assert result.code == 0, result.err
    assert "kernel.domainname" in result.out
    assert "hunter2" not in result.out + result.err
    assert not made.nodes["cp1"].state().calls


@pytest.mark.parametrize(
    ("document", "bad"),
    [
        ("StaticHostConfig\nname: BAD\nhostnames: [nas]", "192.0.2.999"),
        (
            "NetworkRuleConfig\nname: r\nportSelector: {ports: [80], protocol: tcp}\ningress: [{subnet: BAD}]",
            "192.0.2.0/33",
        ),
        (
            "NetworkRuleConfig\nname: r\nportSelector: {ports: [80], protocol: tcp}\n"
            "ingress: [{subnet: 192.0.2.0/24, except: BAD}]",
            "192.0.2.1",
        ),
        (
            f"WireguardConfig\nname: wg0\nprivateKey: {KEY}\n"
            f"peers: [{{publicKey: {KEY}, allowedIPs: [192.0.2.0/24], endpoint: BAD}}]",
            "192.0.2.9",
        ),
    ],
)
def test_a_malformed_address_is_refused_before_a_node_is_dialled(cluster, document, bad):
    made = cluster(installed=False)
    made.patch(f"{HEAD}{document.replace('BAD', bad)}\n")
    assert "patches/cluster/change.yaml:" in made.refuses("-i")
    assert not made.nodes["cp1"].state().calls


def test_with_no_recorded_facts_the_file_goes_as_written_after_a_warning_and_a_question(cluster):
    made = cluster(installed=False, extend=lambda made: made.disk("sdb"))
    expected = made.project.ok("template", "-f", "nodes/cp1.yaml", "--full", "--show-secrets").out
    (made.project.root / "facts/cp1.yaml").unlink()
    error = made.refuses("-i")
    assert all(words in error for words in ("the machine that was meant", "/dev/sdb", "Erase /dev/sda?"))
    assert made.apply("-i", "--yes").code == 0
    assert harness.documents(made.nodes["cp1"].state().stored.decode()) == harness.documents(expected)
    assert support.results(made.apply().out) == {"cp1": "unchanged"}
