"""The install disk of a new project: named by what lasts of it, and replaced whole by a patch."""

import base64

import pytest

from talm_py.machine import facts
from talm_py.yamltree import nodes
from tests import harness
from tests.discovery import made_up

FILE = "nodes/cp1.yaml"
LINK = "/dev/disk/by-id/scsi-0EXAMPLE"
DISK = "machine: {install: {disk: /dev/sdb}}\n"


def node(**first):
    return made_up.Node(disk=False).uplink().disk("sda", **first).disk("sdb", serial="B", model="Data")


def choice(project):
    install = project.full()["v1alpha1"]["machine"]["install"]
    return {key: install[key] for key in ("disk", "diskSelector") if key in install}


@pytest.fixture
def steady(project):
    project.add_node(facts=node(serial="A").file(project))
    return project


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("traits", "written"),
    [
        ({"wwid": "naa.1", "serial": "A"}, {"diskSelector": {"wwid": "naa.1"}}),
        ({"serial": "0123"}, {"diskSelector": {"serial": "0123"}}),
        ({"serial": "A\x01"}, {"diskSelector": {"serial": "A\x01"}}),
        ({"serial": "B", "symlinks": [LINK]}, {"disk": LINK}),
        ({"serial": r"A\xff", "symlinks": [LINK]}, {"disk": LINK}),
        ({"bus_path": "/pci0000:00/ata1"}, {"diskSelector": {"busPath": "/pci0000:00/ata1"}}),
        ({"serial": "A", "transport": ""}, {"disk": "/dev/sda"}),
        ({"serial": "B"}, {"disk": "/dev/sda"}),
    ],
)
def test_the_disk_is_named_by_what_tells_it_apart(project, traits, written):
    project.add_node(facts=node(**traits).file(project))
    assert choice(project) == written
    assert "#   /dev/sdb: " in project.read(FILE)
    assert ("# -- Install disk: /dev/sda\n" in project.read(FILE)) == (written != {"disk": "/dev/sda"})
    project.talosctl_accepts(project.ok("template", "-f", FILE, "--full").out)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("place", "text", "written"),
    [
        ("patches/cluster/disk.yaml", DISK, {"disk": "/dev/sdb"}),
        (FILE, DISK, {"disk": "/dev/sdb"}),
        ("templates/controlplane.yaml", f"---\n{DISK}", {"disk": "/dev/sdb"}),
        (FILE, "machine: {install: {diskSelector: {model: Data}}}\n", {"diskSelector": {"model": "Data"}}),
        (FILE, "machine: {install: {wipe: true}}\n", {"diskSelector": {"serial": "A"}}),
        (
            "templates/controlplane.yaml",
            "---\nmachine: {install: {disk: /dev/sdb, diskSelector: {$patch: delete}}}\n",
            {"disk": "/dev/sdb"},
        ),
    ],
)
def test_whatever_names_a_disk_replaces_the_charts_pick(steady, place, text, written):
    (steady.append if (steady.root / place).exists() else steady.write)(place, text)
    steady.ok("template", "-f", FILE, "-I", "--offline")
    assert choice(steady) == written


def test_two_patches_still_merge_as_in_talos(steady):
    steady.write("patches/cluster/disk.yaml", "machine: {install: {diskSelector: {serial: B}}}\n")
    steady.append(FILE, "machine: {install: {diskSelector: {model: Data}}}\n")
    assert choice(steady) == {"diskSelector": {"serial": "B", "model": "Data"}}


def test_a_disk_typed_beside_the_selector_is_refused_until_it_is_carried_over(steady):
    steady.replace(FILE, "    image:", "    disk: /dev/sdb\n    image:")
    assert "Talos would ignore this disk" in steady.refused("template", "-f", FILE, "--full")
    steady.ok("template", "-f", FILE, "-I", "--offline")
    assert choice(steady) == {"disk": "/dev/sdb"}


def test_a_json_patch_cannot_add_a_disk_that_is_ignored(new_project):
    project = new_project("v1.11")
    project.add_node(facts=node(serial="A").file(project))
    project.write("patches/cluster/disk.yaml", "- {op: add, path: /machine/install/disk, value: /dev/sdb}\n")
    assert "patches/cluster/disk.yaml:1: Talos would ignore" in project.refused(
        "template", "-f", FILE, "--full"
    )


def test_the_older_names_still_give_the_device(steady):
    labels = "{a: {{ Node.install_disk[5:] }}, b: {{ Node.install.disk[5:] }}}"
    steady.write("patches/cluster/labels.yaml.j2", f"machine:\n  nodeLabels: {labels}\n")
    assert steady.full()["v1alpha1"]["machine"]["nodeLabels"].items() >= {"a": "sda", "b": "sda"}.items()


def test_an_update_leaves_an_older_project_with_device_names(project):
    project.replace("values.yaml", "installDiskIdentity: steady\n", "")
    project.add_node(facts=node(serial="A").file(project))
    project.ok("init", "--update")
    project.ok("template", "--check")
    assert choice(project) == {"disk": "/dev/sda"}


def test_the_install_follows_a_disk_whose_name_changed(project, lab):
    running = lab.add(
        made_up.Node(disk=False).uplink().disk("sda", serial="B").disk("sdb", serial="A").facts()
    )
    project.add_node(facts=node(serial="A").file(project), address=running.address)
    project.ok("apply", "-f", FILE, "-i", "--yes")
    assert running.state().system_disk == "sdb"


@pytest.mark.parametrize("version", ["v1.12", pytest.param("v1.14", marks=pytest.mark.exhaustive)])
def test_a_migration_keeps_the_disk_of_a_patch(new_project, version):
    project = new_project("v1.11" if version == "v1.12" else "v1.13")
    project.add_node(facts=node(serial="A").file(project))
    project.append(FILE, DISK)
    project.ok("migrate", "--to", version)
    assert choice(project) == {"disk": "/dev/sdb"}


def test_a_live_node_with_odd_bytes_in_a_serial_is_installed(project, lab):
    found = node(symlinks=[LINK]).facts()
    serial = nodes.build(base64.b64encode(b"E\xff").decode(), nodes.Source("sda"))
    serial.tag = "!!binary"
    found.specs(facts.DISKS)["sda"]["serial"] = serial
    running = lab.add(found)
    project.ok(
        "discover", "--nodes", running.address, "-e", running.address, "-i", "-t", harness.CONTROLPLANE
    )
    assert r"serial E\xff" in project.read("nodes/n1.yaml")
    project.ok("apply", "-f", "nodes", "-i", "--yes")
    assert running.state().system_disk == "sda"


def test_a_role_still_decides(new_project):
    project = new_project(values={"disks": [{"match": {"model": "Data"}, "role": "system"}]})
    project.add_node(facts=node(serial="A").file(project))
    assert choice(project) == {"diskSelector": {"serial": "B"}}
    assert "# -- Install disk: /dev/sdb\n" in project.read(FILE)
