"""Commands that talosctl runs, and shell completion."""

import json
import os
import subprocess
import sys

import pytest

from talm_py.machine import facts
from talm_py.sim import faults
from talm_py.yamltree import reader
from tests import judges
from tests.cli import running
from tests.sim import support

CATCH_UP = ("rotate-ca", "--dry-run=false", "--talos=false", "--kubernetes=false")
RECORDER = """import json, os, sys
json.dump(sys.argv[1:], open(os.environ["RECORD"], "w"))
sys.exit(int(os.environ.get("CODE", 0)))
"""
# Does to one simulated node what talosctl does to a cluster, and prints a key as it does.
ROTATOR = """import asyncio, os, sys
from talm_py.api import client, talosconfig, target
from talm_py.talos import bundle
from talm_py.yamltree import reader, writer

flags = dict(zip(sys.argv, sys.argv[1:]))
new = bundle.generate(rsa_service_account=False)
print("> New Talos CA:\\n  key:", new.get("certs.os.key"), flush=True)
if "--dry-run=false" not in sys.argv or "--talos=false" in sys.argv or os.environ.get("STOP") == "early":
    sys.exit("STOP" in os.environ)
credentials = talosconfig.credentials(reader.load_data(open(flags["--talosconfig"]).read(), "t"), "t")

async def rotate():
    async with client.connect(target.Target(flags["--endpoints"], (), credentials)) as node:
        roots = [root.data() for root in reader.load(await node.machine_config(), reader.nodes.Source("c"))]
        roots[0]["machine"]["ca"] = new.data["certs"]["os"]
        typed = [root for root in roots if root.get("kind") == "KubeAPIServerCAConfig"]
        if typed:
            typed[0]["issuingCA"] = {"cert": new.pem("certs.k8s.crt"), "key": new.pem("certs.k8s.key")}
        else:
            roots[0]["cluster"]["ca"] = new.data["certs"]["k8s"]
        await node.apply("---\\n".join(map(writer.dump_data, roots)).encode(), "no-reboot")

asyncio.run(rotate())
open(flags["--output"], "w").write(writer.dump_data(talosconfig.issue(new, "generic", [])))
"""


@pytest.fixture
def passed(tmp_path, monkeypatch):
    """Gives the words that talosctl last received."""
    running.stand_in_talosctl(tmp_path, monkeypatch, RECORDER)
    record = tmp_path / "record"
    monkeypatch.setenv("RECORD", str(record))
    return lambda: json.loads(record.read_text()) if record.exists() else None


@pytest.fixture
def rotator(tmp_path, monkeypatch):
    running.stand_in_talosctl(tmp_path, monkeypatch, ROTATOR)
    monkeypatch.setenv("PYTHONPATH", str(judges.ROOT))


@pytest.mark.parametrize("only_twin", [False, True])
def test_real_talosctl_reaches_the_node(project, lab, capfd, only_twin):
    judges.program("talosctl")
    running.add(project, lab)
    if only_twin:
        (project.root / "talosconfig").unlink()
    before = project.files()
    project.ok("service", "-f", "nodes/cp1.yaml")
    assert "kubelet" in capfd.readouterr().out
    assert project.files() == before


def test_targets_flags_and_exit_code(project, passed, monkeypatch):
    project.add_node("cp1", address="127.0.0.2")
    project.add_node("w1", "multi-nic", "worker", address="127.0.0.3")
    monkeypatch.setenv("CODE", "7")
    assert project.run("logs", "-kF", "-f", "nodes", "--tail", "5", "--", "-f").code == 7
    credentials = ["--talosconfig", str(project.root / "talosconfig")]
    targets = ["--nodes", "127.0.0.2,127.0.0.3", "--endpoints", "127.0.0.2"]
    assert passed() == ["logs", "-kf", "--tail", "5", *credentials, *targets, "--", "-f"]
    project.run("--context", "generic", "dmesg", "-F", "-n", "127.0.0.4", "--file=nodes/cp1.yaml")
    targets = ["--nodes", "127.0.0.4", "--endpoints", "127.0.0.2", "--context", "generic"]
    assert passed() == ["dmesg", "-f", *credentials, *targets]


def test_talosctl_gets_only_the_selected_nodes_that_answer(project, lab, passed):
    running.add(project, lab, "cp1", listen="127.0.0.2:0")
    silent = running.add(project, lab, "cp2", listen="127.0.0.3:0")
    running.add(project, lab, "w1", role="worker", listen="127.0.0.4:0")
    silent.inject(faults.Fault.DOWN)
    result = project.ok("dmesg", "--select", "role=controlplane", "--skip-unreachable")
    assert f"skipped {silent.address}: " in result.err
    assert passed()[3:5] == ["--nodes", "127.0.0.2"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("aply", "apply"), ("templte", "template"), ("stauts", "status")]
)
def test_a_mistyped_command_is_not_passed_on(project, passed, typed, meant):
    result = project.run(typed, "--mode", "try")
    assert (result.code, passed()) == (2, None)
    assert f"did you mean `{meant}`" in result.err
    assert project.run("zzz").code == 2


@pytest.mark.parametrize("name", ["apply-config", "patch", "edit", "config"])
def test_commands_that_would_leave_the_project_behind(project, passed, name):
    assert "hint: " in project.refused(name, "-f", "anything")
    assert passed() is None


def test_without_talosctl(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "not on the PATH" in project.refused("dmesg", "--nodes", "127.0.0.1")


def test_json_of_the_commands_that_talosctl_runs(project, lab, tmp_path, monkeypatch):
    running.add(project, lab)
    script = "import os, sys; print('progress'); sys.exit(int(os.environ['CODE']) + ('json' in sys.argv[2]))"
    running.stand_in_talosctl(tmp_path, monkeypatch, script)
    for code, words, updated in [
        (7, ("upgrade-k8s", "-ojson", "--to", "1.35.9"), []),
        (0, ("upgrade-k8s", "--output=json", "--to", "1.35.9"), ["Chart.yaml"]),
        (0, ("rotate-ca", "-o", "json", "--init-node", "127.0.0.1"), []),
    ]:
        monkeypatch.setenv("CODE", str(code))
        result = project.run(*words)
        document = json.loads(result.out)
        assert (document["exitCode"], document["nodes"], document["updated"]) == (code, None, updated)
        assert "progress" in result.err and bool(document["errors"]) == bool(code)
    assert "takes no --output" in project.refused("rotate-ca", "-o", "talosconfig")


def test_upgrade_k8s_goes_to_the_pin_by_default(project, passed):
    project.add_node("cp1", address="127.0.0.2")
    project.pin("v1.12", "1.34.2")
    before = project.files()
    for flags in ([], ["--dry-run"]):
        project.ok("upgrade-k8s", *flags)
        assert passed()[passed().index("--to") + 1] == "1.34.2"
    assert project.files() == before
    project.pin("v1.12", "")
    assert "no Kubernetes version is pinned" in project.refused("upgrade-k8s")


def test_upgrade_k8s_moves_the_pin_only_on_success(project, passed, monkeypatch):
    project.add_node("a-worker", "multi-nic", "worker", address="127.0.0.3")
    project.add_node("cp1", address="127.0.0.2")
    chart = project.read("Chart.yaml")
    assert "--to" in project.refused("upgrade-k8s", "--to", "1.35")
    project.ok("upgrade-k8s", "--to", "1.35.9", "--dry-run")
    assert passed()[-4:] == ["--nodes", "127.0.0.2", "--endpoints", "127.0.0.2"]
    monkeypatch.setenv("CODE", "1")
    assert "the pin stays" in project.refused("upgrade-k8s", "--to", "1.35.9")
    assert project.read("Chart.yaml") == chart
    monkeypatch.setenv("CODE", "0")
    project.ok("upgrade-k8s", "--to=v1.35.9", "--dry-run=false")
    assert project.read("Chart.yaml") == chart.replace("v1.35.4", "v1.35.9")
    assert project.full()["v1alpha1"]["machine"]["kubelet"]["image"].endswith(":v1.35.9")


@pytest.mark.parametrize("version", ["v1.12", "v1.14"])
@pytest.mark.exhaustive
def test_rotate_ca_is_followed_by_every_file(new_project, lab, rotator, version):
    project = new_project(version)
    running.add(project, lab, version=version)
    project.ok("kubeconfig")
    project.ok("init", "--encrypt")
    before = project.files()
    assert "key: ***" in project.ok("rotate-ca").out
    assert project.files() == before
    project.ok("rotate-ca", "--dry-run=false")
    plain = ["secrets.yaml", "talosconfig", "kubeconfig"]
    changed = {name for name, content in project.files().items() if before.get(name) != content}
    assert changed == {*plain, "secrets.encrypted.yaml", "talosconfig.encrypted", "kubeconfig.encrypted"}
    authority = reader.load_data(project.read("secrets.yaml"), "s")["certs"]["k8s"]["crt"]
    assert authority in project.read("kubeconfig")
    project.ok("diff")
    for name in plain:
        (project.root / name).unlink()
    project.ok("diff")


@pytest.mark.exhaustive
def test_a_rotation_that_stops_keeps_the_new_keys(project, lab, rotator, monkeypatch):
    running.add(project, lab)
    monkeypatch.setenv("STOP", "early")
    result = project.run("rotate-ca", "--dry-run=false")
    assert (result.code, "LS0t" in result.out + result.err) == (1, False)
    assert b"LS0t" not in project.files()["rotate-ca.output.talm-tmp"]
    command = [judges.program("age"), "-d", "-i", "talm.key", "rotate-ca.output.talm-tmp"]
    assert f"`age {' '.join(command[1:])}`" in result.err
    assert b"key: LS0t" in subprocess.check_output(command, cwd=project.root)
    assert "`rotate-ca` stopped halfway" in project.run("validate").err
    monkeypatch.delenv("STOP")
    project.ok(*CATCH_UP)
    assert "rotate-ca.output.talm-tmp" not in project.files()


@pytest.mark.exhaustive
def test_catching_up_writes_only_what_is_behind(project, lab, rotator):
    running.add(project, lab)
    before = project.files()
    assert "Updated" not in project.ok(*CATCH_UP).err
    assert project.files() == before
    project.ok("rotate-ca", "--dry-run=false")
    project.write("secrets.encrypted.yaml", before["secrets.encrypted.yaml"].decode())
    assert "cannot tell which is newer" in project.refused(*CATCH_UP)
    (project.root / "secrets.yaml").unlink()
    said = project.ok(*CATCH_UP).err.splitlines()
    assert [line for line in said if line.startswith("Updated")] == ["Updated: secrets.encrypted.yaml"]


def test_rotate_ca_is_refused_if_the_project_could_not_follow(project, lab, passed):
    running.add(project, lab)
    assert "--output" in project.refused("rotate-ca", "-o", "elsewhere")
    project.add_node("w1", "multi-nic", "worker", address="localhost")
    assert "no IP address" in project.refused("rotate-ca", "--dry-run=false")
    (project.root / "talm.key").unlink()
    assert "talm.key" in project.refused("rotate-ca", "--dry-run=false")
    assert passed() is None


def test_rotate_ca_leaves_no_member_out(project, lab, passed):
    file = project.add_node("cp1", "single-nic", address="127.0.0.1:1")
    members = [
        facts.Resource(
            namespace="cluster", type="Members.cluster.talos.dev", id=name, spec={"addresses": [ip]}
        )
        for name, ip in (("cp1", "127.0.0.1"), ("stray", "127.0.0.3"))
    ]
    config = project.ok("template", "-f", file, "--full").out.encode()
    node = lab.add(
        facts.Facts([*support.fixture("single-nic").resources, *members]), version="v1.12", config=config
    )
    project.replace(file, "127.0.0.1:1", node.address)
    assert "no node file names: stray" in project.refused("rotate-ca")
    project.add_node("w1", "multi-nic", "worker", address="127.0.0.3")
    project.ok("rotate-ca")
    assert passed()[1:5] == ["--control-plane-nodes", "127.0.0.1", "--worker-nodes", "127.0.0.3"]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_script(project, shell):
    assert f"_TALM_PY_COMPLETE={shell}_complete" in project.ok("completion", shell).out


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("talm-py dif", "plain,diff"),
        ("talm-py diff --ag", "plain,--against"),
        ("talm-py logs -f no", "file,no"),
    ],
)
def test_completing_imports_nothing_heavy(line, wanted):
    asked = {"_TALM_PY_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    command = [sys.executable, "-X", "importtime", "-m", "talm_py"]
    done = subprocess.run(
        command, cwd=judges.ROOT, env=os.environ | asked, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == [wanted]
    assert not [name for name in ("jinja2", "grpclib", "cryptography", "yaml.") if name in done.stderr]
