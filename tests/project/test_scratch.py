"""A killed command leaves no plain secret in the temporary folder. The kills are real."""

import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from talm_py.project import scratch

# Runs a command, and kills its whole process group once the temporary folder holds a file of this name.
DYING = """
import os, pathlib, sys
from talm_py.cli import main
from talm_py.project import layout
number, name, *arguments = sys.argv[1:]
load = layout.load
def load_or_die(root):
    if any(path.is_file() for path in pathlib.Path(os.environ["TMPDIR"]).rglob(name)):
        os.killpg(0, int(number))
    return load(root)
layout.load = load_or_die
sys.exit(main.main(arguments))
"""


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("command", "number"),
    [
        ("import", signal.SIGKILL),
        ("lint", signal.SIGKILL),
        ("dependency", signal.SIGKILL),
        *(
            pytest.param("import", each, marks=pytest.mark.exhaustive)
            for each in (signal.SIGTERM, signal.SIGHUP)
        ),
    ],
)
def test_a_killed_command_s_folder_goes(project, tmp_path, command, number):
    (tmp_path / "cp1.yaml").write_text(project.ok("template", "-f", project.add_node(), "--full").out)
    project.write("values-secret.yaml", "token: a\n")
    arguments = {
        "import": ["secrets.yaml", "import", "--config", "../cp1.yaml", "--root", "../new"],
        "lint": ["values-secret.yaml", "lint"],
        "dependency": ["values-secret.yaml", "dependency", "add", "firewall"],
    }[command]
    (temporary := tmp_path / "tmp").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", DYING, str(number), *arguments],
        cwd=project.root,
        env=os.environ | {"TMPDIR": str(temporary)},
        start_new_session=True,
        capture_output=True,
        check=False,
    )
    assert done.returncode in (-number, 128 + number), done.stderr
    deadline = time.monotonic() + 30
    while any(temporary.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert list(temporary.iterdir()) == []


def test_the_next_run_removes_what_a_power_cut_left_and_nothing_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch.open_folder() as in_use:
        for folder in (in_use, tmp_path / "talm-py-scratch-left", tmp_path / "other"):
            folder.mkdir(exist_ok=True)
            (folder / "secrets.yaml").touch()
        (tmp_path / "talm-py-scratch-link").symlink_to("other")
        with scratch.open_folder():
            pass
        assert (in_use / "secrets.yaml").exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other", "talm-py-scratch-link"]
    assert (tmp_path / "other/secrets.yaml").exists()
