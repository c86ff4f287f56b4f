"""Real talosctl against the simulator, which keeps it and our client from sharing a mistake."""

import functools
import json
import re
import signal
import subprocess
import sys

import pytest
from ruamel import yaml

from talm_py.api import talosconfig
from talm_py.machine import facts
from talm_py.sim import lab as labs
from tests import judges
from tests.sim import support


@pytest.fixture
def talosctl(tmp_path):
    """Runs talosctl with a talosconfig of our making, and returns its output."""
    path = tmp_path / "talosconfig"
    path.write_text(json.dumps(talosconfig.issue(support.secrets(), "lab", [])))

    def run(address, *args, node=None, fails=False):
        target = ["--talosconfig", path, "-e", address, "-n", node or ("127.0.0.1", address)["-i" in args]]
        done = judges.talosctl(*args, *target, cwd=tmp_path)
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout + done.stderr if fails or not done.stdout else done.stdout

    return run


@pytest.mark.sampled
@pytest.mark.parametrize("version", ["v1.9.6", "v1.11.6", "v1.12.6", "v1.14.2"])
def test_discover_apply_and_read_back(lab, talosctl, tmp_path, version):
    found = support.fixture("bond-vlan")
    node = lab.add(found, version=version)
    links = facts.parse(talosctl(node.address, "get", "links", "-i", "-o", "yaml"), "links")
    assert [(link.id, link.spec["hardwareAddr"]) for link in links.all(facts.LINKS) if link.spec["kind"]] == [
        (link.id, link.spec["hardwareAddr"]) for link in found.all(facts.LINKS) if link.spec["kind"]
    ]
    assert "nvme1n1" in talosctl(node.address, "get", "disks", "-i")

    data = support.config(version) + b"# a comment that only the same bytes keep\n"
    (tmp_path / "config.yaml").write_bytes(data)
    apply = ["apply-config", "-i", "-f", "config.yaml", "--cert-fingerprint", node.fingerprint]
    talosctl(node.address, *apply)
    assert node.state().received == (data,)
    assert version in talosctl(node.address, "version").partition("Server:")[2]
    shown = talosctl(node.address, "get", "machineconfig", "v1alpha1", "-o", "yaml")
    assert yaml.YAML(typ="safe").load(shown)["spec"] == data.decode()


def test_a_config_and_talosconfig_that_talosctl_made(lab, tmp_path):
    node = lab.add(support.fixture("single-nic"))
    assert judges.talosctl("gen", "config", "lab", "https://192.0.2.100:6443", cwd=tmp_path).returncode == 0
    support.call(node, "apply", (tmp_path / "controlplane.yaml").read_bytes(), "auto")
    data = yaml.YAML(typ="safe").load(tmp_path / "talosconfig")
    theirs = support.aim(node, credentials=talosconfig.credentials(data, "talosconfig"))
    assert support.call(theirs, "machine_config") == (tmp_path / "controlplane.yaml").read_text()


def test_modes_mean_to_talosctl_what_they_mean_to_us(lab, talosctl, tmp_path):
    node = lab.add(support.fixture("single-nic"), config=support.config())
    (tmp_path / "config.yaml").write_bytes(support.config(machine="nodeLabels: {a: b}"))
    assert "+    a: b" in talosctl(node.address, "apply-config", "-f", "config.yaml", "--dry-run")
    modes = ["try", "staged", "no-reboot", "auto", "reboot"]
    said = [
        talosctl(node.address, "apply-config", "-f", "config.yaml", "-m", m, "--timeout", "90s")
        for m in modes
    ]
    assert "1m30s" in said[0]
    applies = [call.partition("/")[2] for call in node.state().calls if call.startswith("Apply")]
    assert applies == ["dry-run", *modes]


@pytest.mark.exhaustive
def test_the_life_cycle_through_one_endpoint(lab, talosctl):
    first, second, third = support.control_planes(lab, downtime=2)
    ask = functools.partial(talosctl, first.address)
    assert "AlreadyExists" in ask("bootstrap", fails=True)
    assert all(node.ip in ask("etcd", "members") for node in (first, second, third))
    both = ask("etcd", "status", node=f"{second.ip},{third.ip}")
    assert second.ip in both and third.ip in both
    assert re.search(r"etcd\s+Running\s+OK", ask("service", node=second.ip))
    assert "enp59s0f0" in ask("get", "links", node=second.ip)
    assert "server: https://192.0.2.100:6443" in ask("kubeconfig", "-")
    assert "192.0.2.250" in ask("version", node="192.0.2.250", fails=True)
    assert "member" in ask("list", "/var/lib/etcd").split()
    assert "kube-system/kube-apiserver-" in ask("get", "podstatus")
    assert "Unimplemented" in ask("mounts", fails=True)

    ask("upgrade", "--image", "ghcr.io/siderolabs/installer:v1.13.1", node=second.ip)
    assert second.state().version == "v1.13.1"
    boots = third.state().boots
    ask("reboot", node=third.ip)
    assert third.state().boots == boots + 1
    for machine in lab.cluster.machines:
        machine.downtime, machine.pace = (
            0,
            1,
        )  # talosctl opens its stream of events only as it sends the reset
    # With --reboot, talosctl would go on to dial the node's own address.
    said = ask("reset", "--system-labels-to-wipe", "STATE,EPHEMERAL", node=third.ip)
    assert "task: leaveEtcd action: START" in said and "events check condition met" in said
    lab.settle()
    assert third.state().stored is None and third.ip not in ask("etcd", "members")

    second.inject(labs.Fault.DOWN)
    said = ask("reset", "--system-labels-to-wipe", "STATE,EPHEMERAL", fails=True)
    assert "sequence error" in said and "failed to leave cluster: etcdserver: no leader" in said
    assert first.state().stored


def start(*args, **options):
    code = "from talm_py.cli import sim; sim.command()"
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(judges.ROOT)!r}); {code}",
        *map(str, args),
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.sampled
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_command_serves_a_worker_from_the_project_around_it(talosctl, tmp_path, stop):
    file = judges.data("nodes/single-nic.yaml")
    with start(
        "--facts", file, "--listen", "127.0.0.1:0", "--talos-version", "v1.11.2", cwd=tmp_path
    ) as process:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", process.stdout.readline()).group()
            fingerprint = process.stdout.readline().split()[-1]
            (tmp_path / "Chart.yaml").write_text("name: lab\n")
            (tmp_path / "secrets.yaml").write_text(json.dumps(support.secrets().data))
            (tmp_path / "worker.yaml").write_bytes(support.config("v1.11", "worker"))
            talosctl(address, "apply-config", "-i", "-f", "worker.yaml", "--cert-fingerprint", fingerprint)
            assert "v1.11.2" in talosctl(address, "version")
        finally:
            process.send_signal(stop)
        _, log = process.communicate(timeout=60)
    assert process.returncode == 0
    assert "installed on /dev/sda" in log and "Traceback" not in log
