"""What counts as a disk, and when `apply` asks before it writes to one."""

import base64

import pytest

from talm_py import errors
from talm_py.machine import disks, facts
from talm_py.yamltree import nodes, reader
from tests import harness
from tests.discovery import made_up
from tests.fleet import support

FILE = "nodes/cp1.yaml"
NVME = {"transport": "nvme", "bus_path": "/virtual/nvme-subsystem"}
ON_PCI = ["/dev/disk/by-path/pci-0000:01:00.0-nvme-1"]
LOCAL = {
    "nvme0n1": NVME | {"model": "EXAMPLE NVME", "wwid": "eui.01"},
    "nvme1n1": NVME | {"model": "QEMU NVMe Ctrl", "wwid": "uuid.01"},
    "nvme2n1": NVME | {"model": "SPDK bdev Controller", "wwid": "uuid.02", "symlinks": ON_PCI},
    "sda": {"transport": "fc", "bus_path": "/pci0000:00/0000:00:03.0/host1/rport-1:0-0/target1:0:0/1:0:0:0"},
}
OF_PODS = {
    "rbd0": {"transport": "", "bus_path": "/rbd/0"},
    "nbd0": {"transport": ""},
    "drbd1000": {"transport": "", "bus_path": "/virtual"},
    "loop1": {"transport": "", "bus_path": "/virtual"},
    "sdx": {"transport": "iscsi", "bus_path": "/platform/host6/session1/target6:0:0/6:0:0:1"},
    "sdy": {"transport": "", "bus_path": "/tcm_loop_0/tcm_loop_adapter_0/host7/target7:0:1/7:0:1:0"},
    "nvme5n1": NVME | {"model": "Example Array", "wwid": "uuid.05"},
    "nvme6n1": NVME | {"model": "Mayastor NVMe controller", "wwid": "eui.06"},
    "nvme7n1": {"transport": "nvme", "bus_path": "/virtual/nvme-fabrics/ctl"},
}
VOLUME = "apiVersion: v1alpha1\nkind: UserVolumeConfig\nname: data\n"
VOLUME += "provisioning: {minSize: 1GB, diskSelector: {match: '%s'}}\n"


def having(specs):
    node = made_up.Node(disk=False).uplink()
    for name, spec in specs.items():
        node.disk(name, **spec)
    return node


def recorded(project):
    return [disk.name for disk in disks.read(facts.parse(project.read("facts/cp1.yaml"), "facts"))]


def simulate(project, lab, node, now=None):
    """Record `node`, and start it, or what it is `now`."""
    running = lab.add((now or node).facts())
    project.add_node(facts=node.file(project), address=running.address)
    return running


def apply(project, *flags):
    return project.run("apply", "-f", FILE, *support.QUICK, *flags)


def test_the_volumes_of_pods_are_no_disks(project):
    project.add_node(facts=having(LOCAL | OF_PODS).file(project))
    assert recorded(project) == list(LOCAL)


@pytest.mark.parametrize("name", ["rbd0", "sdx", "nvme5n1"])
def test_a_network_volume_that_holds_talos_is_a_disk(project, name):
    project.add_node(facts=having(OF_PODS).installed_on(name).file(project))
    assert recorded(project) == [name]


def test_a_volume_in_older_facts_stays_until_the_node_is_read(project):
    node = having({"sda": {}, "rbd0": OF_PODS["rbd0"]}).installed_on("sda")
    project.add_node(facts=node.file(project))
    project.write("facts/cp1.yaml", node.text())
    assert "/dev/rbd0" in project.ok("template", "-f", FILE, "--offline").out


def test_odd_bytes_in_hardware_names_are_spelt_out(project):
    path = (
        having({"sda": {"serial": "ODD", "model": "A\0B\x1b[2J\nC\x7f"}})
        .link("eth1", product="x\x07")
        .file(project)
    )
    path.write_text(
        path.read_text().replace("ODD", f"!!binary {base64.b64encode(bytes([69, 255, 1])).decode()}")
    )
    project.add_node(facts=path)
    assert r"#   /dev/sda: sata, A\x00B\x1b[2J C\x7f, serial E\xff\x01" in project.read(FILE)
    assert all(
        line.isprintable() for name in (FILE, "facts/cp1.yaml") for line in project.read(name).split("\n")
    )
    project.ok("template", "--check")
    project.talosctl_accepts(project.ok("template", "-f", FILE, "--full").out)


def test_a_config_still_takes_no_odd_bytes():
    with pytest.raises(errors.TalmError, match="not base64 of UTF-8"):
        reader.load("a: !!binary /w==", nodes.Source("patch.yaml"))


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("specs", "patch", "words", "taken"),
    [
        ({"sda": {}, "sdb": {}}, "diskSelector: {type: ssd}", ["/dev/sda", "/dev/sdb", "first"], "sda"),
        pytest.param(
            {"sda": {"transport": "usb"}, "sdb": {}},
            "disk: /dev/sda",
            ["/dev/sda", "USB"],
            "sda",
            marks=pytest.mark.exhaustive,
        ),
        ({"sdb": {"transport": "usb", "model": "Stick"}}, "wipe: false", ["Stick", "USB"], "sdb"),
    ],
)
def test_an_unsure_install_needs_a_yes(project, lab, specs, patch, words, taken):
    project.write("patches/cluster/disk.yaml", f"machine: {{install: {{{patch}}}}}\n")
    running = simulate(project, lab, having(specs))
    asked, warned = apply(project, "-i"), project.run("validate", "--strict")
    assert (asked.code, warned.code, len(running.state().received)) == (1, 1, 0)
    assert all(word in asked.err and word in warned.err for word in words)
    assert apply(project, "-i", "--yes").code == 0
    assert running.state().system_disk == taken
    project.ok("template", "-f", FILE, "-I")
    assert "USB" not in project.ok("validate").err


def test_a_disk_that_the_facts_lack_needs_a_yes(project, lab):
    simulate(project, lab, having({"sda": {}}), now=having({"sda": {}, "nvme0n1": LOCAL["nvme0n1"]}))
    assert "picked automatically among:\n  /dev/nvme0n1" in project.refused("apply", "-f", FILE, "-i")


def test_a_patch_that_the_system_role_overrules_needs_a_yes(new_project, lab):
    project = new_project(values={"disks": [{"match": {"serial": "A"}, "role": "system"}]})
    project.write("patches/cluster/disk.yaml", "machine: {install: {disk: /dev/sdb}}\n")
    simulate(project, lab, having({"sda": {"serial": "A"}, "sdb": {}}))
    assert "wins over /dev/sdb (patches/cluster/disk.yaml:1)" in project.refused("apply", "-f", FILE, "-i")


@pytest.mark.exhaustive
def test_a_volume_that_may_go_on_several_disks_is_asked_about_once(project, lab):
    simulate(project, lab, having({"sda": {}, "sdb": {"serial": "B"}, "sdc": {"serial": "C"}}))
    assert apply(project, "-i", "--yes").code == 0
    project.write("patches/cluster/volume.yaml", VOLUME % "!system_disk")
    error = project.refused("apply", "-f", FILE)
    assert all(word in error for word in ("UserVolumeConfig/data", "serial B", "serial C", "--yes"))
    assert apply(project, "--yes").code == 0
    project.write("patches/cluster/label.yaml", support.LIVE)
    again = apply(project)
    assert again.code == 0
    assert "matches /dev/sdb, /dev/sdc" in again.err


def test_an_installed_node_is_refused_only_for_a_changed_install_disk(project, lab):
    project.write("patches/cluster/disk.yaml", "machine: {install: {disk: /dev/sda}}\n")
    simulate(project, lab, having({"vda": {}}).installed_on("vda"))
    assert apply(project, "-i").code == 0
    project.write("patches/cluster/label.yaml", support.LIVE)
    result = apply(project)
    assert support.results(result.out) == {"cp1": "applied"}
    assert "only the next install reads it" in result.err
    project.replace("patches/cluster/disk.yaml", "sda", "sdz")
    assert "(/dev/sdz) matches no writable disk" in project.refused("apply", "-f", FILE)


def test_multipath_nvme_is_never_selected_by_its_shared_bus_path(new_project):
    project = new_project(values={"disks": [{"match": {"device": "nvme0n1"}, "role": "system"}]})
    path = having({"nvme0n1": NVME}).file(project)
    assert "/dev/nvme0n1" in project.refused("template", "-t", harness.CONTROLPLANE, "--facts", path)
