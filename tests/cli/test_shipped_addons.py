"""The add-ons under charts/, as a project takes them. The kernel judges the firewall in test_firewall_addon.py."""

import re

import pytest

from tests import harness

ALL = ("firewall", "cilium", "longhorn", "nvidia")
MODULES = ["nvidia", "nvidia_uvm", "nvidia_drm", "nvidia_modeset"]
NVME = 'disk.transport == "nvme" && !system_disk'
SYSTEM_DISK = {"match": {"serial": "A1"}, "role": "system"}
INVENTORY = """\
defaults: {link: eth0, gateway: 192.0.2.1}
nodes:
  cp1: {role: controlplane, address: 192.0.2.11/24}
  w1: {role: worker, address: 192.0.2.21/24}
"""
EVERY_OPTION = {
    "firewall": {"rules": {"web": {"tcp": [80, "8000-8100"], "from": ["anywhere"]}}},
    "cilium": {"kubeProxyReplacement": True, "bpf": {"masquerade": True}},
    "longhorn": {"volume": {"diskSelector": NVME, "maxSize": "100GB"}},
    "nvidia": {"drivers": {"open-lts": False, "proprietary-production": True}},
}


@pytest.fixture
def taking(new_project):
    """A project with these add-ons, and a declared control plane and worker."""

    def make(names, version="v1.12", values=None, preset="generic"):
        project = new_project(version, preset, {"disks": [SYSTEM_DISK]})
        project.write("inventory.yaml", INVENTORY)
        project.take(*names)
        project.set_values(values)
        project.ok("template", "-I", "--offline")
        return project

    return make


def list_rows():
    for preset in ("generic", "cozystack"):
        for version in ("v1.10", "v1.11", "v1.12", "v1.13", "v1.14"):
            quick = () if version in harness.SHAPES and preset == "generic" else pytest.mark.exhaustive
            yield pytest.param(ALL, version, preset, {}, marks=quick, id=f"all-{version}-{preset}")
            for names, values in [*(((name,), {}) for name in ALL), (ALL, EVERY_OPTION)]:
                label = f"{'options' if values else names[0]}-{version}-{preset}"
                yield pytest.param(names, version, preset, values, marks=pytest.mark.exhaustive, id=label)


@pytest.mark.sampled
@pytest.mark.parametrize(("names", "version", "preset", "values"), list(list_rows()))
def test_they_are_valid_alone_and_together(taking, names, version, preset, values):
    project = taking(names, version, values, preset)
    project.ok("validate", "--strict", "-f", "nodes")
    for file in ("nodes/cp1.yaml", "nodes/w1.yaml") if version <= "v1.12" else ():
        project.talosctl_accepts(project.ok("template", "-f", file, "--full").out)


@pytest.mark.parametrize("version", ["v1.11", "v1.14"])
def test_cilium_takes_the_place_of_flannel_and_on_request_of_kube_proxy(taking, version):
    def read(full):
        if version == "v1.14":
            proxy, dns = full["KubeProxyConfig"].get("enabled", True), full["ResolverConfig"]["hostDNS"]
            return "KubeFlannelCNIConfig" in full, proxy, dns
        machine, cluster = full["v1alpha1"]["machine"], full["v1alpha1"]["cluster"]
        flannel = cluster["network"]["cni"]["name"] != "none"
        return flannel, not cluster["proxy"].get("disabled"), machine["features"]["hostDNS"]

    project = taking(["cilium"], version)
    assert read(project.full()) == (False, True, {"enabled": True, "forwardKubeDNSToHost": True})
    project.set_values({"cilium": EVERY_OPTION["cilium"]})
    assert read(project.full()) == (False, False, {"enabled": True, "forwardKubeDNSToHost": False})


@pytest.mark.exhaustive
def test_longhorn_keeps_its_data_path_through_a_migration(taking):
    project = taking(["longhorn"], "v1.11")
    (mount,) = project.full()["v1alpha1"]["machine"]["kubelet"]["extraMounts"]
    path = "/var/mnt/longhorn"
    assert mount == {
        "type": "bind",
        "source": path,
        "destination": path,
        "options": ["bind", "rshared", "rw"],
    }
    project.ok("migrate", "--to", "v1.12")
    project.ok("migrate", "--to", "v1.14", "--accept-changes")
    assert project.full()["UserVolumeConfig/longhorn"]["volumeType"] == "directory"


def test_longhorn_leaves_the_volume_to_a_disk_role(taking):
    data = {"match": {"transport": "nvme"}, "role": "userVolume", "name": "longhorn"}
    project = taking(["longhorn"], "v1.14", {"disks": [SYSTEM_DISK, data]})
    volume = project.full()["UserVolumeConfig/longhorn"]
    assert "volumeType" not in volume
    assert "nvme" in volume["provisioning"]["diskSelector"]["match"]
    project.set_values({"longhorn": EVERY_OPTION["longhorn"]})
    assert "has both a disk role and" in project.refused("template", "-f", "nodes/w1.yaml", "--full")


@pytest.mark.parametrize(
    ("driver", "modules"),
    [
        ("open-lts", "nvidia-open-gpu-kernel-modules-lts"),
        ("open-production", "nvidia-open-gpu-kernel-modules-production"),
        ("proprietary-lts", "nonfree-kmod-nvidia-lts"),
        ("proprietary-production", "nonfree-kmod-nvidia-production"),
    ],
)
def test_nvidia_takes_its_modules_and_toolkit_from_one_branch(taking, driver, modules):
    project = taking(["nvidia"], values={"nvidia": {"drivers": {"open-lts": False} | {driver: True}}})
    toolkit = f"nvidia-container-toolkit-{driver.partition('-')[2]}"
    printed = project.ok("schematic", "-f", "nodes/w1.yaml", "-o", "json").out
    assert set(re.findall(r"siderolabs/([\w-]+)", printed)) == {modules, toolkit}


@pytest.mark.parametrize(("version", "hardening"), [("v1.12", "1"), ("v1.13", None), ("v1.14", None)])
def test_nvidia_loads_its_modules_and_lowers_hardening_only_where_talos_asks(taking, version, hardening):
    project = taking(["nvidia"], version)
    full = project.full("nodes/w1.yaml")
    machine = full["v1alpha1"]["machine"]
    documents = [each for each in full.values() if each.get("kind") == "KernelModuleConfig"]
    assert [each["name"] for each in documents or machine["kernel"]["modules"]] == MODULES
    assert machine.get("sysctls", {}).get("net.core.bpf_jit_harden") == hardening


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"nvidia": {"drivers": {"open-production": True}}}, "has open-lts and open-production"),
        ({"nvidia": {"drivers": {"open-lts": False}}}, "`drivers` has none"),
        ({"longhorn": {"dataPath": "/var/lib/longhorn"}}, "must be /var/mnt/NAME"),
        ({"longhorn": {"dataPath": "/var/mnt/a/b"}}, "`longhorn.dataPath` has the wrong form"),
        ({"cilium": {"kubeProxyReplacement": "strict"}}, "must be boolean"),
        ({"firewall": {"talosAPI": ["192.0.2.7"]}}, "One address is 192.0.2.7/32"),
        ({"firewall": {"rules": {"web": {"tcp": [80], "from": []}}}}, "`firewall.rules.web.from`"),
        ({"firewall": {"rules": {"web": {"ports": [80]}}}}, "the keys here are tcp, udp, from"),
    ],
)
def test_bad_values_are_named(taking, values, message):
    project = taking(list(values), "v1.14")
    project.set_values(values)
    assert message in project.refused("template", "-I", "--offline")
