"""`$patch: replace`, the differences between releases, and what random patches have shown."""

import pytest

from talm_py import errors
from talm_py.actions import machineconfig
from talm_py.talos import contract, schema
from talm_py.yamltree import nodes, reader
from tests.talos import samples

document = samples.document
BASE = "machine: {certSANs: [a, b], sysctls: {a: '1', b: '2'}, kubelet: {image: k, extraArgs: {a: b}}}\n"
LINK = document("LinkConfig", "name: eth0, mtu: 9000, addresses: [{address: 192.0.2.4/24}]")


def patched(base, *texts, release="v1.12", **options):
    tables = schema.Schema(contract.parse(release))
    result = machineconfig.run(
        machineconfig.Text("base", base),
        [machineconfig.Text("patch", text) for text in texts],
        tables,
        **options,
    )
    return [root.data() for root in reader.load(result.text, nodes.Source("result"))]


def machine(*texts, base=BASE, **options):
    return patched(base, *(f"machine: {text}" for text in texts), **options)[0]["machine"]


def test_replace_a_map():
    result = machine("{sysctls: {$patch: replace, c: '3'}}")
    assert (result["sysctls"], result["certSANs"]) == ({"c": "3"}, ["a", "b"])


def test_replace_a_section():
    assert machine("{kubelet: {$patch: replace, image: new}}")["kubelet"] == {"image": "new"}


def test_replace_a_list():
    assert machine("{certSANs: [{$patch: replace}, c]}")["certSANs"] == ["c"]
    assert machine("{certSANs: [{$patch: replace}]}")["certSANs"] == []


def test_replace_an_item_that_has_an_identity():
    base = "machine: {network: {interfaces: [{interface: a, mtu: 1}, {interface: b, mtu: 2}]}}"
    result = machine("{network: {interfaces: [{interface: a, dhcp: true, $patch: replace}]}}", base=base)
    assert result["network"]["interfaces"] == [{"interface": "a", "dhcp": True}, {"interface": "b", "mtu": 2}]


def test_replace_a_document_in_its_place():
    last = document("DHCPv4Config", "name: eth1")
    link, dhcp = patched(
        f"{LINK}---\n{last}", document("LinkConfig", "name: eth0, $patch: replace, up: true")
    )
    assert link == {"apiVersion": "v1alpha1", "kind": "LinkConfig", "name": "eth0", "up": True}
    assert dhcp["kind"] == "DHCPv4Config"


def test_a_later_patch_merges_into_what_was_replaced():
    first = "{certSANs: [{$patch: replace}, c], env: {$patch: replace, a: b}}"
    result = machine(first, "{certSANs: [d], env: {c: d}}")
    assert (result["certSANs"], result["env"]) == (["c", "d"], {"a": "b", "c": "d"})


def test_replace_must_come_first_in_a_list():
    with pytest.raises(errors.TalmError, match=r"patch:1: .* first item"):
        machine("{certSANs: [c, {$patch: replace}]}")


def test_without_replace_the_word_is_a_key_as_in_talos():
    assert machine("{sysctls: {$patch: replace}}", replace=False)["sysctls"]["$patch"] == "replace"
    with pytest.raises(errors.TalmError, match=r"unknown key `machine\.kubelet\.\$patch`"):
        machine("{kubelet: {$patch: replace}}", replace=False)


@pytest.mark.parametrize(
    ("text", "refused", "accepted"),
    [
        ("machine: {sysctls: {$patch: delete}}", "v1.7", "v1.8"),
        ("machine: {kubelet: {extraArgs: {a: [b, c]}}}", "v1.12", "v1.13"),
        (document("VolumeConfig", "name: EPHEMERAL, provisioning: {maxSize: -1GB}"), "v1.12", "v1.13"),
        (f"{LINK}---\n{LINK}", "v1.13", "v1.14"),
        (document("LinkConfig", "name: eth0, routes: [{gateway: {}}]"), "v1.13", "v1.12"),
        (document("LinkConfig", "name: eth0, mtu: 1500.7"), "v1.13", "v1.12"),
        ("cluster: {controlPlane: {endpoint: 'https://2001:db8::1:6443'}}", "v1.13", "v1.12"),
    ],
)
def test_releases_differ_in_what_they_take(text, refused, accepted):
    assert patched(BASE, text, release=accepted) != patched(BASE, "debug: null", release=accepted)
    with pytest.raises(errors.TalmError, match=r"^patch:\d"):
        patched(BASE, text, release=refused)


def test_a_whole_float_is_a_number_in_every_release():
    assert patched(LINK, document("LinkConfig", "name: eth0, mtu: 1e3"), release="v1.13")[0]["mtu"] == 1000


def test_an_empty_argument_overwrites_from_v1_13():
    results = [machine("{kubelet: {extraArgs: {a: ''}}}", release=each) for each in ("v1.12", "v1.13")]
    assert [result["kubelet"]["extraArgs"]["a"] for result in results] == ["b", ""]


def test_zero_overwrites_a_pointer_from_v1_12():
    base = "machine: {network: {kubespan: {mtu: 1400}}}"
    results = [
        machine("{network: {kubespan: {mtu: 0}}}", base=base, release=each) for each in ("v1.11", "v1.12")
    ]
    assert [result["network"]["kubespan"]["mtu"] for result in results] == [1400, 0]


def test_items_fold_by_identity_only_into_a_section_that_is_there():
    twice = "{network: {interfaces: [{interface: a, mtu: 1}, {interface: a, dhcp: true}]}}"
    folded = machine(twice, base="machine: {network: {}}")["network"]["interfaces"]
    assert folded == [{"interface": "a", "mtu": 1, "dhcp": True}]
    assert len(machine(twice)["network"]["interfaces"]) == 2


def test_an_image_rule_replaces_the_last_earlier_one():
    def rules(text):
        return document("ImageVerificationConfig", f"rules: [{text}]")

    base = rules("{image: a, skip: true}, {image: a, skip: false}")
    (result,) = patched(base, rules("{image: a, deny: true}, {image: b}, {image: b}"), release="v1.13")
    assert result["rules"] == [
        {"image": "a", "skip": True},
        {"image": "a", "deny": True},
        *[{"image": "b"}] * 2,
    ]


def test_routing_rules_merge_where_talos_v1_13_cannot():
    texts = [
        document("RoutingRuleConfig", f"name: '1', {field}") for field in ("src: 10.0.0.0/8", "fwMark: 1")
    ]
    (result,) = patched(*texts, release="v1.13")
    assert (result["src"], result["fwMark"]) == ("10.0.0.0/8", 1)


def test_an_empty_mapping_is_an_unset_address_or_expression():
    (link,) = patched(LINK, document("LinkConfig", "name: eth0, routes: [{gateway: {}, metric: 1}]"))
    assert link["routes"] == [{"metric": 1}]
    alias = document("LinkAliasConfig", "name: a, selector: {match: {}}")
    assert "selector" not in patched(LINK, alias)[1]


def test_version_can_be_deleted():
    assert "version" not in patched(f"version: v1alpha1\n{BASE}", "version: {$patch: delete}")[0]


def test_only_a_key_may_be_redacted():
    assert machine("{ca: {crt: YWJj, key: '******'}}")["ca"]["key"] == "******"
    with pytest.raises(errors.TalmError, match=r"`machine\.ca\.crt` must be padded base64"):
        machine("{ca: {crt: '******'}}")
