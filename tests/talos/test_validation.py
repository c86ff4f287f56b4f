"""How a verdict is reported: places, modes and strictness."""

import subprocess
import sys

import pytest

from talm_py import errors
from talm_py.talos import validation
from tests import judges
from tests.talos import samples

NO_DISK = "machine: {install: {disk: {$patch: delete}}}"
OLD_CIDR = "machine: {network: {interfaces: [{interface: eth0, cidr: 192.0.2.4/24}]}}"


def places(problems):
    return [str(problem.where) for problem in problems]


def test_every_error_is_reported_at_its_line():
    patch = """\
machine:
  nodeLabels:
    good: fine
    bad: not fine
  kubelet:
    nodeIP:
      validSubnets:
        - 192.0.2.0/24
        - nonsense
---
apiVersion: v1alpha1
kind: VLANConfig
name: eth0.1
vlanID: 5000
"""
    assert set(places(samples.verdict(patch).errors)) == {f"patch.yaml:{line}" for line in (4, 9, 11, 14)}


def test_the_layer_that_set_the_value_is_blamed():
    vlan = samples.document("VLANConfig", "name: a, parent: e, vlanID: 1")
    later = "apiVersion: v1alpha1\nkind: VLANConfig\nname: a\nvlanID: 4095\n"
    config = samples.patched(samples.composed(vlan), later, file="later.yaml")
    assert places(validation.validate(config).errors) == ["later.yaml:4"]


def test_of_two_clashing_fields_the_written_one_is_blamed():
    patch = "apiVersion: v1alpha1\nkind: ResolverConfig\nhostDNS:\n  enabled: false\n"
    (problem,) = samples.verdict(patch, release="v1.14").errors
    assert problem.message.startswith("`ResolverConfig.hostDNS.forwardKubeDNSToHost` needs")
    assert str(problem.where) == "patch.yaml:4"


def test_a_clash_across_files_names_both():
    first = samples.composed(samples.document("RegistryAuthConfig", "name: a, username: me"))
    config = samples.patched(
        first, samples.document("RegistryAuthConfig", "name: a, auth: b"), file="later.yaml"
    )
    (problem,) = validation.validate(config).errors
    assert problem.where.file == "later.yaml"
    assert "(patch.yaml:1)" in problem.message


@pytest.mark.parametrize(
    "patch", ["machine: {network: {hostname: a}}", samples.document("HostnameConfig", "hostname: a")]
)
def test_a_static_hostname_over_the_base_says_how_to_mend_it(patch):
    (problem,) = samples.verdict(patch).errors
    assert str(problem.where) == "patch.yaml:1"
    assert 'auto: "off"' in problem.hint


def test_only_metal_needs_an_install_disk():
    assert [bool(samples.verdict(NO_DISK, mode=mode).errors) for mode in validation.MODES] == [
        True,
        False,
        False,
    ]


def test_an_unknown_mode_is_refused():
    with pytest.raises(errors.TalmError, match="unknown mode"):
        samples.verdict(mode="orbit")


def test_strict_makes_errors_of_the_warnings_of_v1alpha1_only():
    bond = samples.document("BondConfig", "name: a, links: [e], bondMode: 802.3ad")
    lenient, strict = (samples.verdict(OLD_CIDR, bond, strict=each) for each in (False, True))
    assert (len(lenient.errors), len(lenient.warnings)) == (0, 4)
    assert (strict.errors, strict.warnings) == (lenient.warnings[:1], lenient.warnings[1:])


def test_typed_documents_alone_are_a_config():
    config = samples.loaded(samples.document("SideroLinkConfig", "apiUrl: 'https://a'"))
    assert validation.validate(config, mode="container").errors == []


def test_a_patch_is_not_a_config():
    (problem,) = validation.validate(samples.loaded("cluster: {network: {dnsDomain: a..b}}")).errors
    assert problem.message == "`machine` is required"


def test_a_kind_that_is_let_through_is_not_judged():
    config = samples.loaded(samples.document("VRFConfig", "name: a"), allowed=["VRFConfig"])
    assert validation.validate(config).errors == []


def test_a_pin_newer_than_the_tables_gets_the_newest_rules():
    (problem,) = samples.verdict(samples.document("KubePrismConfig", "port: -1"), release="v1.15").errors
    assert "KubePrismConfig.port" in problem.message


def test_kubespan_needs_a_discovery_service():
    off = samples.document("DiscoveryServiceConfig", "name: default, $patch: delete")
    kubespan = samples.document("KubeSpanConfig", "enabled: true")
    assert samples.verdict(kubespan, release="v1.14").errors == []
    (problem,) = samples.verdict(off, kubespan, release="v1.14").errors
    assert problem.message == "`KubeSpanConfig.enabled` needs a discovery service"


def test_a_cycle_of_containers_is_spelled_out():
    patches = [
        samples.document(
            "ContainerConfig", f"name: {name}, image: nginx, dependsOn: {{containers: [{other}]}}"
        )
        for name, other in ("ab", "bc", "ca")
    ]
    (problem,) = samples.verdict(*patches, release="v1.14").errors
    assert problem.message.endswith("a -> b -> c -> a")


def test_a_default_config_needs_neither_cryptography_nor_cel():
    script = """
import sys
from talm_py.talos import config, contract, schema, validation
from talm_py.machine import lint, model
loaded = config.load(sys.stdin.read(), "config", schema.Schema(contract.parse("v1.12")))
print(validation.validate(loaded).errors, lint.check(model.resolve(loaded)))
print({"celpy", "cryptography"} & set(sys.modules))
"""
    text = samples.generated().dump()
    done = subprocess.run(
        [sys.executable, "-c", script], input=text, capture_output=True, text=True, cwd=judges.ROOT
    )
    assert done.stdout == "[] []\nset()\n", done.stderr


def test_a_service_account_that_stayed_behind_when_the_endpoint_moved():
    older = samples.loaded(samples.generated("v1.13").dump(), "v1.14")
    half = samples.patched(
        older,
        "cluster: {controlPlane: {$patch: delete}, clusterName: {$patch: delete}}",
        samples.document("KubeClusterConfig", "clusterName: a, endpoint: 'https://192.0.2.10:6443'"),
    )
    (problem,) = validation.validate(half).errors
    assert problem.message.startswith("`cluster.serviceAccount` takes its issuer")
