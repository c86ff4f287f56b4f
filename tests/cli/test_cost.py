"""Work grows with the job, is shared between nodes, and gives the same on all cores. Nothing here is timed."""

import json
import os
import subprocess
import sys

import pytest

from talm_py.compose import leaves
from talm_py.talos import patch
from talm_py.yamltree import reader, writer

FULL = ("template", "-f", "nodes/", "--offline", "--full")
PATCH = """\
machine:
  nodeLabels: {l#: v}
  certSANs: [h#.example.com]
  files: [{path: /var/f#, op: create, content: x, permissions: 0o644}]
---
apiVersion: v1alpha1
kind: StaticHostConfig
name: 10.7.0.#
hostnames: [h#]
"""
# Runs the program as if on so many cores, and leaves a file for each process that it forks.
ON_CORES = """
import os, sys
from talm_py import __main__
cores = int(sys.argv.pop(1))
os.sched_getaffinity = lambda _: range(cores)
os.register_at_fork(after_in_child=lambda: open(f"../forked-{os.getpid()}", "w").close())
"""
DYING = "os.register_at_fork(after_in_child=lambda: os._exit(1))\n"


def record_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def recorded(*arguments, **options):
        calls.append(arguments)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, recorded)
    return calls


def declare(project, count):
    disks = [{"match": {"serial": "S1"}, "role": "system"}]
    nodes = {f"n{n:02}": {"role": "worker", "address": f"192.0.2.{n + 10}/24"} for n in range(count)}
    defaults = {"gateway": "192.0.2.1", "link": "eth0", "values": {"disks": disks}}
    project.write("inventory.yaml", writer.dump_data({"defaults": defaults, "nodes": nodes}))
    project.ok("template", "-I", "--offline")


def test_explain_reads_no_more_of_a_config_than_each_patch_changes(project, monkeypatch):
    file = project.add_node()
    read, counts = record_calls(monkeypatch, leaves, "Leaf"), []
    for total in (20, 40, 60):
        for number in range(1, total + 1):
            project.write(f"patches/cluster/p{number}.yaml", PATCH.replace("#", str(number)))
        read.clear()
        out = project.ok("explain", "-f", file, "machine.nodeLabels.l7").out
        counts.append(len(read))
    assert "patches/cluster/p7.yaml:2" in out
    assert counts[2] - counts[1] == counts[1] - counts[0] > 0


def test_explain_masks_an_overridden_value_by_what_stands_beside_it(project):
    file = project.add_node()
    pod = {"kind": "Pod", "spec": {"containers": [{"env": [{"name": "DB_PASSWORD", "value": "hunter2"}]}]}}
    pods = [{"kind": "Secret", "stringData": {"a": "letmein"}}, pod]
    project.write("patches/cluster/a.json", json.dumps({"machine": {"pods": pods}}))
    project.write("patches/cluster/b.yaml", "machine: {pods: {$patch: delete}}\n")
    masked, shown = (
        project.ok("explain", "-f", file, "machine.pods", *f).out for f in ([], ["--show-secrets"])
    )
    assert "hunter2" in shown and "letmein" in shown and "DB_PASSWORD" in masked
    assert "hunter2" not in masked and "letmein" not in masked


def test_a_patch_that_nodes_share_is_read_and_typed_once(project, monkeypatch):
    declare(project, 3)
    project.write("patches/cluster/plain.yaml", "machine: {nodeLabels: {a: b}}\n")
    project.write("patches/cluster/same.yaml.j2", "machine:\n  nodeLabels:\n    c: {{ MachineType }}\n")
    loads, parses = record_calls(monkeypatch, reader, "load"), record_calls(monkeypatch, patch, "parse")
    assert project.ok(*FULL).out.count(" c: worker\n") == 3
    assert sum(source.file.startswith("patches/") for _, source in loads) == 2
    assert sum(root.source.file.startswith("patches/") for roots, _ in parses for root in roots) == 2


def test_a_shared_patch_still_gives_each_node_its_own(project):
    project.write("patches/cluster/ref.yaml", "machine: {nodeLabels: {rack: !ref rack}}\n")
    project.write("patches/cluster/own.yaml.j2", "machine:\n  nodeLabels:\n    me: {{ NodeName }}\n")
    for number in range(2):
        project.write(f"values/nodes/n0{number}.yaml", f"rack: r{number}\n")
    declare(project, 2)
    lines = [line.strip() for line in project.ok(*FULL).out.splitlines()]
    assert [line for line in lines if line.startswith(("rack:", "me:"))] == [
        *("me: n00", "rack: r0", "me: n01", "rack: r1")
    ]


@pytest.mark.exhaustive
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_all_cores_give_the_files_and_messages_of_one(project):
    declare(project, 40)
    project.write("patches/nodes/n07/bad.yaml", "machine: {nonsense: 1}\n")
    # Only a worker meets this secret, and a warning of the parent names a file that has it in its name.
    secret = "correct-horse-battery"
    for name in ("n21", "n35"):
        auth = {"registries": {"config": {"r.example.com": {"auth": {"username": "u", "password": secret}}}}}
        project.write(f"patches/nodes/{name}/auth.json", json.dumps({"machine": auth}))
        project.write(
            f"patches/nodes/{name}/{secret}.yaml",
            "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: twin\n",
        )

    def run(cores, extra=""):
        out = project.root.parent / f"out{cores}"
        command = [sys.executable, "-c", f"{ON_CORES}{extra}__main__.run()", str(cores), *FULL]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        done = subprocess.run(
            [*command, "--output-dir", out], cwd=project.root, env=env, capture_output=True, text=True
        )
        return done.returncode, done.stderr, {path.name: path.read_bytes() for path in out.glob("*.yaml")}

    code, messages, written = alone = run(1)
    assert (code, len(written)) == (1, 39)
    assert (
        "patches/nodes/n07/bad.yaml:1" in messages
        and "n35/***.yaml:3: this hostname" in messages
        and secret not in messages
    )
    assert not list(project.root.parent.glob("forked-*"))
    assert run(2) == alone
    assert len(list(project.root.parent.glob("forked-*"))) == 2
    assert run(3, DYING) == alone
