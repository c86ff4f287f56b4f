"""`backup`, and `bootstrap --recover-from`."""

import hashlib
import os
import resource
import shutil
import subprocess
import sys

import pytest

from talm_py.api import client, wire
from talm_py.sim import lab as labs
from tests import judges
from tests.kube import servers

RESTORE = ("bootstrap", "-f", "nodes/cp1.yaml", "--recover-from")
DATABASE = bytes(16) + b"\xed\xda\x0c\xed" + b"a Secret".ljust(4076, b".")


def snapshot(database=DATABASE):
    return database + hashlib.sha256(database).digest()


def etcd_of(made):
    return made.lab.cluster.etcds[-1]


def wipe(made):
    """As the refusal of a restore says to. One that came back while the others ran would join them again."""
    flags = ("--graceful=false", "--system-labels-to-wipe", "EPHEMERAL", "--skip-quorum-check", "--yes")
    made.project.ok("reset", "--select", "role=controlplane", *flags)
    made.lab.settle()
    for node in made.nodes.values():
        node.heal()
    made.lab.settle()


def decrypt(made, path):
    command = [judges.program("age"), "-d", "-i", made.project.root / "talm.key", path]
    return subprocess.run(command, capture_output=True, check=True).stdout


def talosctl(made, *arguments):
    node = made.nodes["cp1"]
    target = ("--talosconfig", "talosconfig", "-e", node.address, "-n", node.ip)
    done = judges.talosctl(*arguments, *target, cwd=made.project.root)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.exhaustive
def test_a_backup_is_restored_after_every_control_plane_lost_its_data(cluster, tmp_path):
    made, path = cluster("cp1", "cp2"), tmp_path / "backups/etcd.age"
    etcd_of(made).database = DATABASE
    made.project.ok("backup", "-o", path)
    assert b"a Secret" not in path.read_bytes()
    assert (path.stat().st_mode & 0o777, [*path.parent.iterdir()]) == (0o600, [path])
    with judges.optional():
        assert decrypt(made, path) == snapshot()
    assert "--system-labels-to-wipe EPHEMERAL" in made.project.refused(*RESTORE, path)
    wipe(made)
    assert "etcd is restored from" in made.project.ok(*RESTORE, path).out
    assert (etcd_of(made).database, len(etcd_of(made).healthy)) == (DATABASE, 2)
    made.project.ok(*RESTORE, path, "--if-needed")
    assert made.nodes["cp1"].state().calls.count("EtcdRecover") == 1


@pytest.mark.exhaustive
def test_a_backup_that_fails_leaves_the_earlier_one(cluster, tmp_path):
    made, path = cluster(), tmp_path / "backups/etcd.age"
    made.project.ok("backup", "-o", path)
    earlier, node = path.read_bytes(), made.nodes["cp1"]
    for fault, call, message in [
        (labs.Fault.SNAPSHOT_CUT, None, "did not arrive whole"),
        (labs.Fault.DROP_REPLY, "EtcdSnapshot", "no reply to EtcdSnapshot"),
        (labs.Fault.DOWN, None, "no snapshot was taken"),
    ]:
        node.inject(fault, on=call)
        assert message in made.project.refused("backup", "-o", path)
        assert (path.read_bytes(), [*path.parent.iterdir()]) == (earlier, [path])
        node.heal()
    assert "is no backup" in made.project.refused("backup", "-o", "talm.key")
    (made.project.root / "talm.key").unlink()
    assert "there is no talm.key" in made.project.refused("backup", "-o", path)


@pytest.mark.exhaustive
@pytest.mark.parametrize("room", [100, 70_000, 131_000])
def test_a_full_disk_is_one_error(cluster, tmp_path, room):
    made = cluster()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "talm_py", "backup", "-o", tmp_path / "backups/etcd.age"],
        cwd=made.project.root,
        env=os.environ | {"PYTHONPATH": str(judges.ROOT)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, [*(tmp_path / "backups").iterdir()]) == (1, []), done.stderr
    assert "cannot write the file" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.exhaustive
def test_the_backup_role_is_enough_and_so_is_a_member_with_no_leader(cluster, tmp_path):
    made, config = cluster("cp1", "cp2"), tmp_path / "backup.talosconfig"
    made.project.ok("talosconfig", "--talosconfig", config, "--roles", "os:etcd:backup")
    made.nodes["cp1"].inject(labs.Fault.DOWN)
    result = made.project.ok("backup", "-o", tmp_path / "etcd.age", "--talosconfig", config)
    assert "the snapshot of cp2 may lack the last writes" in result.err
    assert (
        "lacks the role"
        in made.project.run("get", "links", "-f", "nodes/cp2.yaml", "--talosconfig", config).err
    )


@pytest.mark.exhaustive
def test_a_file_that_is_not_whole_never_reaches_a_node(cluster, new_project, tmp_path):
    made, path = cluster(), tmp_path / "etcd.age"
    made.project.ok("backup", "-o", path)
    ours, calls = path.read_bytes(), made.nodes["cp1"].state().calls
    for data, message in [
        (b"", "not a snapshot of etcd"),
        (b"\x1f\x8b" + snapshot(), "not a snapshot of etcd"),
        (DATABASE, "--recover-skip-hash-check"),
        (snapshot()[:-100], "damaged or cut short"),
        (snapshot().replace(b"Secret", b"secret"), "does not match its checksum"),
        (ours[:-20], "damaged or cut short"),
        (ours[:70_000] + bytes(16) + ours[70_016:], "damaged or cut short"),
    ]:
        path.write_bytes(data)
        assert message in made.project.refused(*RESTORE, path)
    assert "no such file" in made.project.refused(*RESTORE, "absent.age")
    path.write_bytes(ours)
    made.project.write("talm.key", new_project(preset="cozystack", folder="other").read("talm.key"))
    assert "talm.key is not the key for this file" in made.project.refused(*RESTORE, path)
    assert made.nodes["cp1"].state().calls == calls


@pytest.mark.exhaustive
def test_a_restore_that_fails_on_the_node_is_reported_and_can_be_run_again(cluster, tmp_path, monkeypatch):
    made, path = cluster(bootstrap=False), tmp_path / "db"
    path.write_bytes(DATABASE)
    upload = client.Node.upload_snapshot
    with monkeypatch.context() as patched:
        patched.setattr(client.Node, "upload_snapshot", lambda node, _: upload(node, [b"spoilt"]))
        assert "invalid database" in made.project.refused(*RESTORE, path, "--recover-skip-hash-check")
    made.nodes["cp1"].inject(labs.Fault.DROP_REPLY, on="Bootstrap")
    made.project.ok(*RESTORE, path, "--recover-skip-hash-check")
    assert etcd_of(made).database == DATABASE


@pytest.mark.exhaustive
def test_a_snapshot_may_be_larger_than_any_message(cluster, tmp_path):
    made, path = cluster(), tmp_path / "etcd.age"
    database = etcd_of(made).database = DATABASE + os.urandom(2 * wire.MAX_MESSAGE)
    made.project.ok("backup", "-o", path)
    wipe(made)
    assert made.lab.cluster.etcds == []
    made.project.ok(*RESTORE, path)
    assert etcd_of(made).database == database


@pytest.mark.exhaustive
def test_talosctl_takes_and_restores_snapshots_and_removes_members(cluster, tmp_path):
    made, theirs = cluster("cp1", "cp2", "cp3"), tmp_path / "theirs.db"
    etcd_of(made).database = real = take_real_snapshot(tmp_path, {"greeting": "hello"})[:-32]
    assert "total keys" in talosctl(made, "etcd", "snapshot", theirs)
    talosctl(made, "etcd", "remove-member", f"{etcd_of(made).members[2].id:x}")
    assert [member.hostname for member in etcd_of(made).members] == ["cp1", "cp2"]
    assert made.lab.cluster.has_data(made.lab.cluster.machines[2])
    for restore in (
        lambda: talosctl(made, "bootstrap", "--recover-from", theirs),
        lambda: made.project.ok(*RESTORE, theirs),
    ):
        earlier = etcd_of(made)
        wipe(made)
        restore()
        assert etcd_of(made) is not earlier
        assert (etcd_of(made).database, len(etcd_of(made).healthy)) == (real, 3)


def etcdctl(url, *arguments):
    command = [judges.program("etcdctl"), "--endpoints", url, "--command-timeout", "60s", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def take_real_snapshot(folder, data):
    with servers.etcd(folder) as url:
        for key, value in data.items():
            etcdctl(url, "put", key, value)
        etcdctl(url, "snapshot", "save", folder / "real.db")
    return (folder / "real.db").read_bytes()


@pytest.mark.exhaustive
def test_etcd_restores_a_backup_of_real_kubernetes_and_has_the_data(cluster, kube, tmp_path):
    """The simulated node relays the bytes of a real etcd's snapshot, as Talos does."""
    metadata = {"name": "before-the-backup", "namespace": "default"}
    kube.put({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "still here"}})
    etcdctl(kube.etcd, "snapshot", "save", tmp_path / "real.db")
    made = cluster()
    etcd_of(made).database = (tmp_path / "real.db").read_bytes()[:-32]
    made.project.ok("backup", "-o", tmp_path / "etcd.age")
    (tmp_path / "opened.db").write_bytes(decrypt(made, tmp_path / "etcd.age"))
    restorer = shutil.which("etcdutl") or judges.program("etcdctl")
    subprocess.run(
        [restorer, "snapshot", "restore", "opened.db", "--data-dir", "etcd"], cwd=tmp_path, check=True
    )
    with servers.etcd(tmp_path) as url:
        found = etcdctl(url, "get", "/registry/configmaps/default/before-the-backup", "-w", "fields")
    assert "still here" in found
