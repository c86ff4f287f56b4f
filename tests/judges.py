"""The real programs and the reference data that tests are judged by."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def _missing(reason):
    if os.environ.get("TALM_REQUIRE_JUDGES"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def data(relative):
    """One of the project's own fixtures or recorded verdicts."""
    return ROOT / "tests/data" / relative


def shared(relative):
    """One of other people's files, which stay outside the repository."""
    path = SHARED / relative
    if not path.exists():
        _missing(f"reference data not found: ../shared/{relative}")
    return path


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
        (_missing if release == "v1.12" else pytest.skip)(f"no talosctl {release} on PATH or in TALOSCTL")
    command = [_talosctls()[release], *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **options)
