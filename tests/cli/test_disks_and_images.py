"""Disk roles, installer images and manifests, from the values to the config."""

import http.server
import json
import re
import threading

import hypothesis
import pytest
from hypothesis import strategies as st

from talm_py.compose import node, workspace
from talm_py.discovery import disks
from talm_py.machine import disks as disk_model
from talm_py.machine import facts
from talm_py.project import layout
from talm_py.secrets import redaction
from talm_py.talos import cel, contract
from talm_py.yamltree import nodes, reader, writer
from tests import harness, judges
from tests.discovery import made_up

SECRET = "correct horse battery"
MANIFEST = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: apps\n"


def entry(serial, role, **settings):
    return {"match": {"serial": serial}, "role": role, **settings}


ROLES = [
    entry("A", "unused"),
    entry("B", "system"),
    entry("C", "ephemeral", maxSize="50GB"),
    entry("D", "userVolume", name="data", filesystem="ext4", encryption={"passphraseFrom": "luks"}),
    entry("E", "storage", name="osd"),
]


def server(project):
    made = made_up.Node(disk=False).uplink()
    for letter in "ABCDE":
        made.disk(f"sd{letter.lower()}", serial=letter, model='3.5" disk', wwid="naa.5" * (letter == "C"))
    return made.file(project)


@pytest.mark.parametrize("preset", ["generic", "cozystack"])
@pytest.mark.parametrize("version", harness.SHAPES)
def test_every_shape(new_project, preset, version, snapshot):
    values = {"disks": ROLES, "manifests": ["manifests", "https://example.com/cni.yaml"]}
    project = new_project(version, preset, values | {"schematic": {"kernelArgs": ["quiet"]}})
    project.write("manifests/apps.yaml", MANIFEST)
    project.set_secret_values({"luks": SECRET})
    text = project.read(project.add_node(facts=server(project)))
    assert text == snapshot
    assert SECRET not in text
    full = project.ok("template", "-f", "nodes/cp1.yaml", "--full").out
    assert SECRET in full
    if version != "v1.14":
        project.talosctl_accepts(full)
    assert "anifest" not in project.read(project.add_node("w1", server(project), "worker"))
    project.forget_secrets()
    project.ok("validate", "-f", "nodes/cp1.yaml")
    shown = json.loads(project.ok("disks", "-f", "nodes/cp1.yaml", "-o", "json").out)[0]["disks"]
    assert [[use["role"] for use in disk["roles"]] for disk in shown] == [[each["role"]] for each in ROLES]


@pytest.mark.parametrize(
    ("version", "given", "complaint"),
    [
        ("v1.12", [entry("Z", "system")], "matches no writable disk"),
        ("v1.12", [{"match": {"model": '3.5"*'}, "role": "system"}], "matches 5 disks"),
        ("v1.12", [entry("", "system")], "empty or unknown `match.serial`"),
        ("v1.12", [entry("A", "system"), entry("A", "unused")], "both match /dev/sda"),
        ("v1.10", [entry("B", "storage", name="x")], "needs Talos v1.11"),
        ("v1.11", [entry("B", "ephemeral", maxSize="80%")], "needs Talos v1.12"),
        ("v1.12", [entry("B", "ephemeral", maxSize="-1GB")], "needs Talos v1.13"),
        ("v1.12", [entry("B", "ephemeral", encryption={"passphrase": SECRET})], "an encrypted value"),
        ("v1.12", [entry(serial, "unused") for serial in "ABCDE"], "leaves no disk"),
    ],
)
def test_refusals(new_project, version, given, complaint):
    project = new_project(version, values={"disks": given})
    error = project.refused("template", "-t", harness.CONTROLPLANE, "--facts", server(project))
    assert complaint in error
    assert SECRET not in error


def test_the_install_keeps_off_disks_with_a_role(new_project):
    project = new_project("v1.13", values={"disks": [ROLES[0], entry("B", "ephemeral", maxSize="-20%")]})
    full = project.full(project.add_node(facts=server(project)))
    assert full["v1alpha1"]["machine"]["install"]["diskSelector"] == {"wwid": "naa.5"}
    assert full["VolumeConfig/EPHEMERAL"]["provisioning"]["grow"] is False
    assert re.search(r"/dev/sdc +system \(automatic\)", project.ok("disks").out)
    project.write("patches/cluster/disk.yaml", "machine: {install: {disk: /dev/sda}}\n")
    assert "disks[0] (unused)" in project.refused("template", "-f", "nodes/cp1.yaml", "--full")


def test_render_apply_render_is_stable(new_project, lab):
    project = new_project(values={"disks": [ROLES[0], ROLES[4]], "schematic": {"version": "v1.12.6"}})
    path = server(project)
    running = lab.add(facts.parse(path.read_text(), "facts"))
    file = project.add_node(facts=path, address=running.address)
    before = project.read(file)
    project.ok("apply", "-f", file, "-i", "--yes")
    project.ok("template", "-f", file, "-I")
    assert project.read(file) == before
    assert re.search(r"/dev/sdb +system \(installed\)", project.ok("disks").out)


@hypothesis.settings(derandomize=True, deadline=None, max_examples=40)
@hypothesis.given(
    st.lists(st.tuples(*[st.sampled_from(["", "S", "S*", "a\"b'\\"])] * 3), min_size=2, max_size=3)
)
def test_a_written_selector_picks_exactly_its_disk(traits):
    among = []
    for at, (wwid, serial, model) in enumerate(traits):
        spec = {"wwid": wwid, "serial": serial, "model": model, "bus_path": f"/pci/{at}", "transport": "sata"}
        links = [f"/dev/disk/by-id/ata-{model}_{at}"] if model else []
        among.append(disk_model.Disk(name=f"sd{at}", spec=spec | {"symlinks": links}))
    for disk in among:
        expression = disks.expression(disk, among, contract.NEWEST)
        assert [each for each in among if cel.disk_matches(expression, each.spec)] == [disk]
        path, selector = disks.install_target(disk, among)
        written = (
            {"device": nodes.build(path, nodes.Source(""))}
            if path
            else {"selector": nodes.build(selector, nodes.Source(""))}
        )
        assert disk_model.match_install(disk_model.Install(None, False, **written), among).matches == (disk,)


def test_the_ten_published_ids(project):
    pairs = json.loads(judges.data("schematic-ids.json").read_text()).items()
    assert len(pairs) == 10
    for expected, text in pairs:
        data = reader.load_data(text, "schematic")
        given = data["customization"]
        values = {key: given.get(key) for key in ("meta", "bootloader")} | {"overlay": data.get("overlay")}
        values |= given.get("secureboot", {}) | given.get("diskImage", {})
        values["kernelArgs"] = given.get("extraKernelArgs")
        values["extensions"] = given.get("systemExtensions", {}).get("officialExtensions")
        project.write("given.yaml", writer.dump_data({"schematic": values}))
        assert (
            json.loads(project.ok("schematic", "--values", "given.yaml", "-o", "json").out)[0]["id"]
            == expected
        )


def test_the_most_specific_list_wins_and_a_patch_is_reported(new_project):
    project = new_project(values={"schematic": {"version": "v1.13.2", "extensions": ["a/cluster"]}})

    def installer():
        opened = workspace.Workspace(layout.load(project.root), workspace.Options(), redaction.Redactor())
        return node.from_file(opened, opened.node_file(project.root / "nodes/cp1.yaml")).installer

    for scope in ("sets/controlplane", "nodes/cp1"):
        project.write(f"values/{scope}.yaml", f"schematic: {{extensions: [{scope}]}}\n")
        project.add_node()
        assert installer()[1:4] == ("v1.13.2", (scope,), ())
    project.write("patches/cluster/image.yaml", "machine: {install: {image: 'example.com/talos:v1.12.6'}}\n")
    assert installer()[:3] == ("example.com/talos:v1.12.6", "v1.12.6", None)
    assert "not the one of the values" in project.ok("validate").err
    assert "are both set" in project.refused("schematic", "--set", "image=example.com/talos:v1.12.6")
    assert "older than the pinned" in project.refused("schematic", "--talos-version", "v1.14")


@pytest.mark.parametrize(
    ("pin", "image"), [("v1.12.3", "cozystack/talos:v1.12.6"), ("v1.12.9", r"metal-installer/\w+:v1.12.9")]
)
def test_cozystack_never_installs_less_than_the_pin(new_project, pin, image):
    assert re.search(image, new_project(pin, "cozystack").ok("schematic").out)


def test_submit(project, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    expected = json.loads(project.ok("schematic", "-o", "json").out)[0]
    received, answers = [], ["ab" * 32, expected["id"]]

    class Factory(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(201)
            self.end_headers()
            self.wfile.write(json.dumps({"id": answers.pop()}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Factory) as factory:
        threading.Thread(target=factory.serve_forever, daemon=True).start()
        command = (
            "schematic",
            "--submit",
            "--set",
            f"schematic.factory=http://127.0.0.1:{factory.server_port}",
        )
        assert "registered" in project.ok(*command).err
        assert "not as" in project.refused(*command)
        factory.shutdown()
    assert received[0] == ("/schematics", expected["schematic"])
    assert "cannot reach" in project.refused(*command)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("gone.yaml", "does not exist"),
        ("secrets.yaml", "cannot read"),
        ("../x", "outside"),
        ("s.yaml", "Secret"),
    ],
)
def test_bad_manifests(new_project, name, complaint):
    project = new_project(values={"manifests": [name]})
    project.write("s.yaml", "apiVersion: v1\nkind: Secret\nstringData: {a: b}\n")
    assert complaint in project.refused("template", "-t", harness.CONTROLPLANE, "--facts", server(project))


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"disks": [entry("B", "storage", name="x", maxSize="50")]}, "add a unit, as in 50GB"),
        ({"disks": [entry("B", "storage", name="x", maxSize="120%")]}, "bad `maxSize`"),
        ({"disks": [entry("B", "ephemeral", minSize="1XB")]}, "bad `minSize`"),
        ({"disks": [entry("B", "ephemeral", minSize="1TB")]}, "larger than its disk"),
        ({"disks": [entry("B", "ephemeral", minSize="9GB", maxSize="8GB")]}, "less than `minSize`"),
        ({"disks": [{"match": {"size": {"min": "big"}}, "role": "system"}]}, "bad `match.size.min`"),
        ({"manifests": ["ftp://example.com/a.yaml"]}, "http or https"),
        ({"manifests": ["https://"]}, "http or https"),
        ({"manifests": ["https://bob:hunter2@example.com/a.yaml"]}, "holds credentials"),
        ({"schematic": {"factory": "https://factory"}}, "is no address"),
    ],
)
def test_bad_sizes_and_addresses(new_project, values, complaint):
    project = new_project(values=values)
    error = project.refused("template", "-t", harness.CONTROLPLANE, "--facts", server(project))
    assert complaint in error
    assert "hunter2" not in error


@pytest.mark.parametrize("role", ["system", "ephemeral"])
def test_a_disk_that_only_its_name_tells_from_its_twin_is_refused(new_project, role):
    project = new_project(values={"disks": [{"match": {"device": "/dev/sdb"}, "role": role}]})
    twins = made_up.Node().uplink().disk("sdb").file(project)
    assert "no WWID, serial, link" in project.refused(
        "template", "-t", harness.CONTROLPLANE, "--facts", twins
    )


@pytest.mark.parametrize("version", harness.SHAPES)
def test_a_patch_cannot_move_the_install_off_the_system_disk(new_project, version):
    project = new_project(version, values={"disks": [entry("B", "system")]})
    file = project.add_node(facts=server(project))
    project.write("patches/cluster/disk.yaml", "machine: {install: {diskSelector: {serial: A}}}\n")
    error = project.refused("template", "-f", file, "--full")
    assert "patches/cluster/disk.yaml:1: machine.install.diskSelector picks /dev/sda, but disks[0]" in error
    project.replace("patches/cluster/disk.yaml", "serial: A", "serial: B")
    assert project.full()["v1alpha1"]["machine"]["install"]["diskSelector"] == {"serial": "B"}
