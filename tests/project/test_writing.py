"""A write is all or nothing, whatever stops it, and overwrites no one's edit."""

import json
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import warnings

import pytest

from talm_py import errors, sdk
from talm_py.project import files, journal
from tests import harness

OLD = {"Chart.yaml": b"old", "nodes/a.yaml": b"old", "gone.yaml": b"old"}
NEW = {"Chart.yaml": b"new", "nodes/a.yaml": b"new", "facts/a.yaml": b"new"}
STEPS = ("mkdir", "open", "fsync", "replace", "unlink", "rmdir")
REFRESH = ("template", "-I", "--offline")


def fill(root):
    for name, data in OLD.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def change(root):
    with files.locked(root):
        files.write(files.Write(root / name, NEW.get(name)) for name in OLD | NEW)


def look(root, *, hidden=True):
    found = harness.Project(root).files()
    return {name: data for name, data in found.items() if hidden or ".talm-tmp/" not in name}


def stop_at(count, number, work, steps=STEPS):
    """Run `work` in a child that gets a real signal before its nth call to the system. Tell whether it got so far."""
    with warnings.catch_warnings(action="ignore"):  # of other tests' threads, which the child does not need
        child = os.fork()
    if child:
        return os.waitpid(child, 0)[1] != 0
    calls = []

    def counting(real):
        def call(*arguments, **options):
            calls.append(real)
            if len(calls) == count:
                os.kill(os.getpid(), number)
            return real(*arguments, **options)

        return call

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        for name in steps:
            setattr(os, name, counting(getattr(os, name)))
        work()
    finally:
        os._exit(len(calls) >= count)


def half_done(tmp_path):
    root = fill(tmp_path / "project")
    assert stop_at(2, signal.SIGKILL, lambda: change(root), ["replace"])
    assert look(root, hidden=False) not in (OLD, NEW)
    return root


@pytest.mark.sampled
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_at_any_step_leaves_the_old_or_the_new(tmp_path, number):
    ends = []
    for count in range(1, 100):
        root = fill(tmp_path / str(count))
        if not stop_at(count, number, lambda root=root: change(root)):
            break
        if number == signal.SIGINT:
            assert look(root) in (OLD, NEW)
        is_whole, said = look(root, hidden=False) in (OLD, NEW), []
        with files.tracking(said.extend):
            files.recover(root)
        assert look(root) in (OLD, NEW)
        assert not list(root.rglob("*.talm-tmp"))
        assert bool(said) != is_whole
        ends.append("finished" if said else "new" if look(root) == NEW else "old")
    assert list(dict.fromkeys(ends)) == ["old", *["finished"] * (number == signal.SIGKILL), "new"]


@pytest.mark.parametrize("count", range(1, 6))
def test_a_kill_while_finishing_is_finished_too(tmp_path, count):
    root = half_done(tmp_path)
    assert stop_at(count, signal.SIGKILL, lambda: files.recover(root), ["replace", "unlink"])
    files.recover(root)
    assert look(root) == NEW


@pytest.mark.sampled
@pytest.mark.parametrize("streamed", [False, True])
def test_git_sees_no_secret_that_a_kill_leaves(tmp_path, streamed):
    def save(root):
        if streamed:
            with files.writing(root / "secrets.yaml", files.PRIVATE) as file:
                file.write(b"hunter2")
        else:
            secret = files.Write(root / "keys" / "secrets.yaml", "hunter2", files.PRIVATE)
            with files.locked(root):
                files.write([secret, files.Write(root / ".gitignore", "secrets.yaml\n")])

    for count in range(1, 100):
        root = tmp_path / str(count)
        (root / "keys").mkdir(parents=True)
        if streamed:
            (root / ".gitignore").write_text("secrets.yaml\n")
        if not stop_at(count, signal.SIGKILL, lambda root=root: save(root)):
            break
    assert any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*.talm-tmp/*"))
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    found = subprocess.run(["git", "grep", "-l", "--untracked", "hunter2"], cwd=tmp_path, capture_output=True)
    assert (found.returncode, found.stdout) == (1, b"")


def test_an_edit_after_a_kill_is_kept_and_the_steps_that_are_named_work(tmp_path, monkeypatch):
    root = half_done(tmp_path)
    monkeypatch.chdir(root)
    (root / "nodes/a.yaml").write_text("mine")
    with pytest.raises(errors.TalmError, match="wrote only some") as caught:
        files.recover(root)
    assert look(root)["nodes/a.yaml"] == b"mine"
    steps = [line for line in str(caught.value).split("\n")[1:] if "nodes/a.yaml" not in line]
    subprocess.run(["sh", "-ec", "\n".join([*steps, caught.value.hints[0].split("`")[1]])], check=True)
    files.recover(root)
    assert look(root) == NEW | {"nodes/a.yaml": b"mine"}


def test_a_project_that_was_put_back_after_a_kill_stays_old(tmp_path):
    root = fill(half_done(tmp_path))
    files.recover(root)
    assert look(root) == OLD


def test_a_copy_of_a_killed_project_is_finished_by_itself(tmp_path):
    root = half_done(tmp_path)
    before, copy = look(root), shutil.copytree(root, tmp_path / "copy")
    files.recover(copy)
    assert (look(copy), look(root)) == (NEW, before)


@pytest.mark.parametrize("name", ["../outside", ".git/config"])
def test_only_the_projects_files_are_finished_unasked(tmp_path, name):
    root = half_done(tmp_path)
    files.write([files.Write(root / name, "old")], durable=False)
    [listing] = root.glob(".*/changes.json")
    listing.write_text(json.dumps(json.loads(listing.read_text())).replace("gone.yaml", name))
    with pytest.raises(errors.TalmError, match="wrote only some"):
        files.recover(root)
    assert (root / name).exists()


def test_a_write_under_way_is_left_alone(tmp_path):
    with files.writing(tmp_path / "big", files.PRIVATE) as file:
        file.write(b"data")
        files.recover(tmp_path)
    assert look(tmp_path) == {"big": b"data"}


def test_a_move_that_fails_is_named_and_finished_later(tmp_path, monkeypatch):
    root, real = fill(tmp_path), os.replace

    def replace(source, target):
        if pathlib.Path(target).parent.name == "nodes":
            raise PermissionError(13, "Permission denied", source, None, target)
        real(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        with pytest.raises(errors.TalmError, match=r"a\.yaml: cannot write.*\n.*wrote only some"):
            change(root)
    files.recover(root)
    assert look(root) == NEW


@pytest.mark.parametrize(
    ("name", "is_read", "saved"),
    [
        ("nodes/a.yaml", True, b"odd"),
        ("nodes/a.yaml", True, None),
        ("gone.yaml", True, b"mine"),
        ("gone.yaml", False, b"mine"),
        ("facts/a.yaml", False, b"mine"),
    ],
)
def test_a_file_that_was_saved_deleted_or_made_meanwhile_stops_all(
    tmp_path, monkeypatch, name, is_read, saved
):
    root = fill(tmp_path)
    began = max(path.stat().st_ctime_ns for path in root.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(files.time, "time_ns", lambda: began)
        tracking = files.tracking()
        tracking.__enter__()
    try:
        if is_read:
            files.read(root / name)
        (root / name).parent.mkdir(exist_ok=True)
        while not (root / name).exists() or (root / name).stat().st_ctime_ns <= began:  # its clock is coarse
            (root / name).write_bytes(saved or b"")
        files.read(root / name) if is_read else None  # as a diff does; the first reading counts
        if saved is None:
            (root / name).unlink()
        before = look(root)
        with pytest.raises(errors.TalmError, match=f"{name}: the file changed while"):
            change(root)
    finally:
        tracking.__exit__(None, None, None)
    assert look(root) == before


def test_a_file_that_is_read_anew_to_be_edited_takes_the_edit_along(tmp_path):
    path = fill(tmp_path) / "Chart.yaml"
    with files.locked(tmp_path):
        files.read(path)
        path.write_text("mine")
        files.write([files.Write(path, "mine, and more", was="mine")])
        files.write([files.Write(path, "again")])
        with pytest.raises(errors.TalmError, match="changed while"):
            files.write([files.Write(path, "other", was="mine")])


COMMANDS = {
    "template": (REFRESH, "facts/cp1.yaml"),
    "migrate": (("migrate", "--to", "v1.14"), "nodes/cp1.yaml"),
    "update": (("init", "--update", "--force"), "templates/worker.yaml"),
    "encrypt": (("init", "--encrypt"), "values-secret.encrypted.yaml"),
    "dependency": (("dependency", "add", "firewall"), "Chart.yaml"),
    "schema": (("schema", "export", "--point"), "patches/cluster/a.yaml"),
}


@pytest.mark.sampled
@pytest.mark.parametrize(("arguments", "name"), COMMANDS.values(), ids=COMMANDS)
def test_no_command_overwrites_an_edit(project, monkeypatch, arguments, name):
    project.add_node()
    project.append("facts/cp1.yaml", "\n")
    project.append("templates/worker.yaml", "\n{# mine #}")
    project.write("patches/cluster/a.yaml", "machine: {sysctls: {a.b: '1'}}\n")
    if "--encrypt" in arguments:
        project.set_secret_values({"token": "one-secret"})
        project.write("values-secret.yaml", "token: another-secret\n")
    expected, write = project.files(), files.write
    expected[name] += b"# saved meanwhile\n"

    def after_saving(writes, *, durable=True):
        writes = list(writes)
        if durable:
            project.write(name, expected[name].decode())
        write(writes, durable=durable)

    monkeypatch.setattr(files, "write", after_saving)
    result = project.run(*arguments)
    assert (result.code, project.files()) == (1, expected)
    assert f"{name}: the file changed while" in result.err


def test_an_edit_of_one_node_file_does_not_stop_the_others(project, monkeypatch):
    project.add_node("cp1")
    project.add_node("w1", "single-nic", "worker")
    project.set_values({"timeServers": ["ntp.example.com"]})
    find_changed = files.find_changed

    def after_saving(writes):
        project.append("nodes/cp1.yaml", "# mine\n")
        return find_changed(writes)

    monkeypatch.setattr(files, "find_changed", after_saving)
    assert project.run(*REFRESH).code == 1
    assert ["ntp.example" in project.read(f"nodes/{name}.yaml") for name in ("cp1", "w1")] == [False, True]


@pytest.mark.exhaustive
def test_the_next_command_finishes_a_killed_migration(project, tmp_path):
    project.add_node()
    whole = harness.Project(shutil.copytree(project.root, tmp_path / "whole"))
    whole.ok("migrate", "--to", "v1.14")
    killer = (
        "import os; from talm_py.__main__ import run; real = os.replace\n"
        "os.replace = lambda *a: real(*a) or os.kill(os.getpid(), 9)\n"
        "run()"
    )
    environment = os.environ | {"PYTHONPATH": str(pathlib.Path(journal.__file__).parents[2])}
    command = [sys.executable, "-c", killer, "migrate", "--to", "v1.14"]
    assert subprocess.run(command, cwd=project.root, env=environment).returncode == -signal.SIGKILL
    assert "finished the write of an interrupted command: nodes/cp1.yaml" in project.ok("validate").err
    assert project.files() == whole.files()


def test_a_script_overwrites_no_edit_that_was_saved_before_the_lock(project, monkeypatch):
    project.add_node()
    project.set_values({"timeServers": ["ntp.example.com"]})
    locked = files.locked

    def after_saving(root):
        project.append("nodes/cp1.yaml", "# mine\n")
        return locked(root)

    monkeypatch.setattr(files, "locked", after_saving)
    with pytest.raises(sdk.Error, match="changed while"):
        sdk.Project(project.root).render()
    assert project.read("nodes/cp1.yaml").endswith("# mine\n")


def test_a_folder_that_cannot_be_written_is_named_and_nothing_changes(tmp_path, monkeypatch):
    root, real = fill(tmp_path), os.mkdir

    def mkdir(path, *arguments):
        if path.parent.name == "nodes":
            raise PermissionError(13, "Permission denied", str(path))
        real(path, *arguments)

    monkeypatch.setattr(os, "mkdir", mkdir)
    with pytest.raises(errors.TalmError, match="nodes: cannot write in the folder"):
        change(root)
    assert look(root) == OLD


def test_whole_configs_that_a_kill_left_are_cleared_away(project):
    project.add_node()
    out = project.root / "out"
    assert stop_at(
        1, signal.SIGKILL, lambda: files.write([files.Write(out / "a", "a")], durable=False), ["replace"]
    )
    project.write("out/.gitignore", "*\n")
    project.ok("template", "--full", "--output-dir", "out")
    assert sorted(look(out)) == [".gitignore", "cp1.yaml"]
