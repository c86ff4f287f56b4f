"""The real programs and the reference data that tests are judged by.

A test skips for want of an outside program, or of other people's files in ../shared, and for nothing else.
With TALM_REQUIRE_JUDGES=1 a missing program fails instead, and so does a file that an existing ../shared lacks.
"""

import contextlib
import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
# What the running test went on without. conftest.py reports it as skipped once all the rest of it has passed.
left_out = []


def _missing(reason, *, required=True):
    if required and os.environ.get("TALM_REQUIRE_JUDGES"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@contextlib.contextmanager
def optional():
    """Let the test go on if the block skips, so that a missing judge costs only its own verdict."""
    try:
        yield
    except pytest.skip.Exception as skipped:
        left_out.append(skipped.msg)


def data(relative):
    """One of the project's own fixtures or recorded verdicts."""
    return ROOT / "tests/data" / relative


def shared(relative):
    """One of other people's files, which stay outside the repository."""
    path = SHARED / relative
    if not path.exists():
        # One reason for all keeps the summary of a fresh clone short.
        absent = f"../shared/{relative}" if SHARED.exists() else "../shared"
        _missing(f"needs other people's files, and there is no {absent}", required=SHARED.exists())
    return path


def shared_names(pattern):
    """List other people's files to parametrize over; the test passes each name to `shared`.

    If there are none, the one name is the pattern itself, so that this test skips and the rest of its module runs.
    """
    return sorted(path.relative_to(SHARED).as_posix() for path in SHARED.glob(pattern)) or [pattern]


def program(name):
    return shutil.which(name) or _missing(f"{name} is not installed")


@functools.cache
def _talosctls():
    """Each talosctl by its minor release: the one on PATH, then those listed in TALOSCTL."""
    found = {}
    for path in filter(None, [shutil.which("talosctl"), *os.environ.get("TALOSCTL", "").split(os.pathsep)]):
        out = subprocess.run([path, "version", "--client"], capture_output=True, text=True, check=True).stdout
        found[re.search(r"v1\.\d+", out).group()] = path
    return found


def talosctl(*args, release="v1.12", **options):
    """Run real talosctl. Only v1.12 is required; tests for later releases skip without their binary."""
    if release not in _talosctls():
        _missing(f"no talosctl {release} on PATH or in TALOSCTL", required=release == "v1.12")
    command = [_talosctls()[release], *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **options)
