"""`get` with no project, and `get --watch`, which real talosctl judges on the same simulated node."""

import contextlib
import json
import shutil
import threading

import pytest

from talm_py.actions import get
from talm_py.sim import lab as labs
from tests import harness, judges
from tests.cli import test_process as processes
from tests.fleet import support

ADDRESS = "apiVersion: v1alpha1\nkind: LinkConfig\nname: eth1\naddresses: [{address: 127.0.7.9/24}]\n"


@contextlib.contextmanager
def watching(project, *words, program=processes.PROGRAM):
    """Yield the process, which is killed in the end, or if it never prints what the test waits for."""
    with processes.start(project, ["get", *words], program=program) as process:
        deadline = threading.Timer(60, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


def until(stream, *words):
    """Read on to the first line that has all the words."""
    return next(line for line in stream if all(word in line for word in words))


def test_without_a_project(cluster, tmp_path, monkeypatch):
    made = cluster(installed=False)
    address, outside = made.nodes["cp1"].address, tmp_path / "outside"
    outside.mkdir()
    monkeypatch.setenv("HOME", str(outside))
    monkeypatch.delenv("TALOSCONFIG", raising=False)
    assert "sda" in harness.run("get", "disks", "-i", "--nodes", address, cwd=outside).out

    made.project.ok("apply", "-f", "nodes", "-i")
    words = ("get", "mc", "v1alpha1", "--nodes", address, "-e", address, "-o", "json")
    assert "there is no project here" in harness.run(*words, cwd=outside).err
    given = harness.run(*words, "--talosconfig", made.project.root / "talosconfig", cwd=outside)
    assert harness.documents(json.loads(given.out)["spec"])["v1alpha1"]["machine"]["token"] == "***"
    assert not list(outside.iterdir())

    monkeypatch.setenv("TALOSCONFIG", str(made.project.root / "talosconfig"))
    assert harness.run(*words, cwd=outside).out == given.out
    monkeypatch.delenv("TALOSCONFIG")
    (outside / ".talos").mkdir()
    shutil.copy(made.project.root / "talosconfig", outside / ".talos/config")
    assert harness.run(*words, cwd=outside).out == given.out


@pytest.mark.exhaustive
def test_a_watch_shows_what_talosctl_shows(cluster):
    judges.talosctl("version", "--client")
    made = cluster()
    project, address = made.project, made.nodes["cp1"].address
    dial = ("--talosconfig", "talosconfig", "-e", address, "-n", "127.0.0.1", "--watch")
    with (
        watching(project, "addresses", "-f", "nodes", "--watch") as ours,
        watching(project, "addresses", *dial, program=["talosctl"]) as theirs,
        watching(project, "addresses", "eth1/127.0.7.9/24", *dial, "-o", "json", program=["talosctl"]) as one,
    ):
        until(ours.stdout, "created", "127.0.6.1/24"), until(theirs.stdout, " + ", "127.0.6.1/24")
        until(one.stdout, '"destroyed"')
        made.patch(ADDRESS)
        assert made.apply().code == 0
        new = until(ours.stdout, "created", "127.0.7.9"), until(theirs.stdout, " + ", "127.0.7.9")
        assert new[0].split()[-3:] == ["eth1/127.0.7.9/24", *new[1].split()[-2:]]
        until(one.stdout, '"created"')
        (project.root / "patches/cluster/change.yaml").unlink()
        assert made.apply().code == 0
        until(ours.stdout, "destroyed", "127.0.7.9"), until(theirs.stdout, " - ", "127.0.7.9")


@pytest.mark.exhaustive
def test_a_watch_outlasts_a_reboot_and_masks_secrets(cluster):
    made = cluster()
    token = harness.documents(made.nodes["cp1"].state().stored.decode())["v1alpha1"]["machine"]["token"]
    with watching(made.project, "mc", "v1alpha1", "-f", "nodes", "-w", "-o", "json") as process:
        first = until(process.stdout, '"spec"')
        made.project.ok("reboot", "-f", "nodes", *support.QUICK)
        until(process.stderr, "watching again")
        made.patch(support.LIVE)
        assert made.apply().code == 0
        assert "updated" in until(process.stdout, '"event"')  # and the reboot repeated nothing
        second = until(process.stdout, '"spec"')
        assert "rack" in second and token not in first + second
        process.terminate()
        assert process.wait() == 143


@pytest.mark.exhaustive
def test_a_watch_is_renewed_in_silence_and_ends_when_it_is_refused(cluster, monkeypatch):
    made = cluster()
    monkeypatch.setattr(get, "_RENEWAL", 0.5)
    made.nodes["cp1"].inject(labs.Fault.REFUSE, on="Watch", skip=2)
    result = made.project.run("get", "link", "eth0", "-f", "nodes", "--watch", "-o", "yaml")
    assert (result.code, result.out.count("event: ")) == (1, 1) and "injected" in result.err
    assert "get rd" in made.project.refused("get", "nonsense", "-f", "nodes", "--watch")
