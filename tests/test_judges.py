"""A missing program or outside file costs the tests that need it, and no others."""

import os
import shutil
import subprocess
import sys

import pytest

from tests import judges

MODULE = """
import pytest
from tests import harness, judges

@pytest.mark.parametrize("name", judges.shared_names("data/*.yaml"))
def test_outside_file(name):
    assert judges.shared(name).exists()

def test_neighbour():
    assert judges.data("superseded.tsv").exists()

@pytest.mark.parametrize("rest", ["holds", "breaks"])
def test_program(tmp_path, rest):
    harness.Project(tmp_path / "project").talosctl_accepts("")
    assert rest == "holds"
"""


@pytest.mark.sampled
@pytest.mark.parametrize(("required", "without_program"), [("", "SKIPPED"), ("1", "FAILED")])
def test_on_a_bare_machine(tmp_path, required, without_program):
    clone = tmp_path / "clone"
    shutil.copytree(
        judges.ROOT / "tests", clone / "tests", ignore=shutil.ignore_patterns("test_*", "released")
    )
    (clone / "tests/test_probe.py").write_text(MODULE)
    variables = {"PATH": "", "TALOSCTL": "", "TALM_REQUIRE_JUDGES": required, "PYTHONPATH": str(judges.ROOT)}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--basetemp", tmp_path / "scratch", "tests/test_probe.py"],
        cwd=clone,
        env=os.environ | variables | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    lines = [line.split() for line in done.stdout.splitlines() if line.startswith("tests/test_probe.py::")]
    assert {words[0].partition("::")[2]: words[1] for words in lines} == {
        "test_outside_file[data/*.yaml]": "SKIPPED",
        "test_neighbour": "PASSED",
        "test_program[holds]": without_program,
        "test_program[breaks]": "FAILED",
    }, done.stdout
