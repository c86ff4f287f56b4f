"""The table of superseded fields, as the one map from v1alpha1 to documents."""

import pytest

from talm_py.talos import contract, schema, superseded
from tests.talos import samples


def keys(path):
    return [key.removesuffix("[]") for key in path.split(".")]


def test_every_target_exists_from_the_release_that_its_row_names():
    targeted = [row for row in superseded.rows() if row.target_path != "-"]
    assert len(targeted) > 150
    for row in targeted:
        release = contract.parse(row.target_since)
        assert schema.Schema(release).has(row.kind, keys(row.target_path)), row
        assert not schema.Schema(contract.Contract(release.minor - 1)).has(row.kind, keys(row.target_path)), (
            row
        )


@pytest.mark.parametrize(
    "path",
    [
        "cluster.id",
        "cluster.clusterName",
        "cluster.controlPlane.endpoint",
        "cluster.network.podSubnets",
        "machine.features.kubePrism.port",
        "machine.features.hostDNS.forwardKubeDNSToHost",
        "machine.token",
    ],
)
def test_a_setting_reads_the_same_in_every_shape(path):
    old, new = (superseded.find_setting(samples.generated(release), path) for release in ("v1.11", "v1.14"))
    assert old.data() == new.data() == samples.generated("v1.11").legacy.get(*path.split("."))


def test_an_unset_or_dropped_setting_is_not_found():
    assert superseded.find_setting(samples.generated("v1.14"), "machine.certSANs") is None
    assert superseded.setting_text(samples.generated("v1.14"), "cluster.network.podSubnets") == ""
    assert superseded.new_places("machine.kubelet.extraMounts") == ()
    assert superseded.new_places("cluster.identity") == ()


def test_a_clash_names_the_new_place():
    (clash,) = superseded.clashes(samples.composed("machine: {features: {stableHostname: true}}"))
    assert "into the HostnameConfig document, as `auto`;" in clash.problem().hint
