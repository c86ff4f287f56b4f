"""An installer that does not fit the node, in `validate`, `apply` and `upgrade`."""

import pytest

from talm_py.compose import images
from talm_py.gates import installer, model
from talm_py.machine import facts
from talm_py.talos import config as configs
from tests.fleet import support

ID = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
SKIP = "--skip-installer-check"
INSTALL = ("apply", "-f", "nodes", "-i", "--dry-run")
UKI_LINE = "machine: {install: {grubUseUKICmdline: true}}\n"
NO_UKI_LINE = "machine: {type: worker}\n"
UNATTENDED = "apiVersion: v1alpha1\nkind: UnattendedInstallConfig\n"


def factory(name, tag="v1.12.11"):
    return f"factory.talos.dev/{name}/{ID}:{tag}"


def booted(platform, **security):
    def extend(made):
        made.add(facts.PLATFORM, "platformmetadata", platform=platform)
        return made.add(facts.SECURITY, "securitystate", **security) if security else made

    return extend


def render(project, **values):
    project.set_values(values)
    project.ok("template", "-f", "nodes", "-I", "--offline")


@pytest.mark.parametrize(
    ("platform", "security", "config", "image", "verdict"),
    [
        ("hcloud", {}, UKI_LINE, factory("hcloud-installer"), ""),
        ("hcloud", {}, UKI_LINE, factory("metal-installer"), "refused"),
        ("hcloud", {}, UKI_LINE, f"mirror.example.com:5000/factory/installer/{ID}@sha256:{ID}", "refused"),
        ("hcloud", {}, UKI_LINE, "ghcr.io/siderolabs/installer:v1.12.11", "refused"),
        ("hcloud", {}, UKI_LINE, "ghcr.io/cozystack/cozystack/talos:v1.12.6", "refused"),
        ("hcloud", {}, UKI_LINE, "example.com/installer:v1.12.11", "warned"),
        ("hcloud", {}, NO_UKI_LINE, factory("metal-installer", "v1.9.6"), ""),
        ("metal", {}, UKI_LINE, factory("aws-installer", "latest"), "refused"),
        ("metal", {"secureBoot": False}, UKI_LINE, "example.com/installer:v1.12.11", ""),
        ("equinixMetal", {}, UKI_LINE, factory("equinixmetal-installer"), ""),
        ("", {}, UKI_LINE, factory("aws-installer-secureboot"), ""),
        ("container", {}, UKI_LINE, factory("metal-installer"), ""),
        ("metal", {"secureBoot": True}, UKI_LINE, factory("installer-secureboot"), ""),
        ("metal", {"secureBoot": True}, UKI_LINE, factory("metal-installer"), "refused"),
        ("metal", {"secureBoot": True}, UKI_LINE, "example.com/installer:v1.12.11", "warned"),
        ("metal", {"secureBoot": False}, UKI_LINE, factory("metal-installer-secureboot"), "refused"),
        # GRUB writes the running platform, unless it is told to take the image's command line.
        ("aws", {"secureBoot": False}, NO_UKI_LINE, factory("metal-installer"), "warned"),
        ("aws", {"secureBoot": False}, UKI_LINE, factory("metal-installer"), "refused"),
        ("aws", {"secureBoot": False}, UNATTENDED, factory("metal-installer", "v1.14.0"), "refused"),
        ("aws", {"bootedWithUKI": True}, NO_UKI_LINE, factory("metal-installer", "v1.11.6"), "refused"),
    ],
)
def test_the_verdict_on_an_upgrade(platform, security, config, image, verdict):
    node, findings = booted(platform, **security)(support.machine("cp1", 1)).facts(), model.Findings()
    installer.check_upgrade(images.read_name(image), node, configs.load_leniently(config, "config"), findings)
    assert "refused" * len(findings.refusals) + "warned" * len(findings.warnings) == verdict


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"schematic": {"platform": "metal"}}, "the node comes back as metal"),
        ({"schematic": {"secureBoot": False}}, "the node boots with Secure Boot"),
        ({"schematic": {"version": "v1.12.3"}}, "v1.12.3, which is older than the node's v1.12.11"),
    ],
)
def test_an_install_that_does_not_fit_is_refused_and_validate_foretells_it(cluster, values, said):
    made = cluster(installed=False, extend=booted("nocloud", secureBoot=True))
    render(made.project, **values)
    assert said in made.project.ok("validate").err
    error = made.refuses("-i")
    assert said in error and SKIP in error
    assert said in made.project.ok(*INSTALL, SKIP).err


def test_a_platform_in_the_schematics_kernel_arguments_counts(cluster):
    project = cluster(installed=False, extend=booted("nocloud")).project
    render(project, schematic={"platform": "metal", "kernelArgs": ["talos.platform=nocloud"]})
    assert "platform" not in project.ok(*INSTALL).err


def test_a_node_from_a_disk_image_runs_no_installer(cluster):
    def extend(made):
        return booted("aws")(made).add(facts.SYSTEM_DISK, "system-disk", diskID="sda", devPath="/dev/sda")

    project = cluster(installed=False, extend=extend).project
    render(project, image=factory("metal-installer", "v1.12.3"))
    err = project.ok(*INSTALL).err
    assert "the node's platform is aws" in err and "older than the node's" in err


def test_an_unattended_install_with_no_image_is_never_signed(cluster):
    made = cluster(version="v1.14", installed=False, extend=booted("nocloud", secureBoot=True))
    match = "provisioning: {diskSelector: {match: 'disk.dev_path == \"/dev/sda\"'}}\n"
    made.patch(f"machine: {{install: {{$patch: delete}}}}\n---\n{UNATTENDED}{match}")
    error = made.refuses("-i")
    assert "a config that names none is not signed" in error and "the node's platform" not in error


@pytest.mark.exhaustive
def test_a_running_node_is_refused_a_new_misfit_and_keeps_an_old_one(cluster):
    made = cluster(extend=booted("hcloud", secureBoot=False))
    project, metal = made.project, factory("metal-installer", "v1.13.9")
    assert "the node's platform is hcloud" in project.refused("upgrade", "-f", "nodes", "--image", metal)
    render(project, image=metal)
    assert "the node's platform is hcloud" in made.refuses()
    assert made.apply(SKIP).code == 0
    made.patch(support.LIVE)
    result = made.apply()
    assert result.code == 0 and "the node's platform is hcloud" in result.err
    assert SKIP in project.refused("upgrade", "-f", "nodes")
    project.ok("upgrade", "-f", "nodes", "--dry-run", SKIP)


@pytest.mark.exhaustive
def test_an_unpublished_image_is_named_wherever_it_is_written(cluster):
    made, image = cluster(version="v1.13"), "ghcr.io/siderolabs/installer:v1.14.0"
    project, said = made.project, f"{image} is not published"
    assert said in project.ok("upgrade", "-f", "nodes", "--dry-run", "--image", image).err
    made.patch(f"machine: {{install: {{image: '{image}'}}}}\n")
    for command in ("template --offline", "validate", "apply --dry-run", "upgrade --dry-run"):
        err = project.ok(*command.split(), "-f", "nodes").err
        assert err.count(said) == 1 and "patches/cluster/change.yaml:1" in err, command
    project.write("whole.yaml", project.ok("template", "-f", "nodes", "--full").out)
    assert said in project.ok("validate", "-c", "whole.yaml").err


def test_only_a_misspelt_extension_fails_a_strict_validate(project):
    project.add_node(facts="single-nic")
    render(project, schematic={"extensions": ["siderolabs/warp-drive-9"]})
    assert "is not among the official extensions" in project.ok("validate", "--strict").err
    render(project, schematic={"extensions": ["siderolabs/iscsi-tool"]})
    result = project.run("validate", "--strict")
    assert result.code == 1 and "did you mean `siderolabs/iscsi-tools`?" in result.err
