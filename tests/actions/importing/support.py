"""Clusters as `talosctl gen config` makes them, and checks on the projects that are made from them."""

import functools
import pathlib
import tempfile

import pytest

from talm_py.talos import config as configs
from talm_py.talos import diff
from tests import harness, judges


def exhaustive(*cases):
    return [pytest.param(case, marks=pytest.mark.exhaustive) for case in cases]


@functools.cache
def _secrets(cluster):
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder) / "secrets.yaml"
        # v1.6 has an ECDSA service account key, which is quick to make.
        judges.talosctl("gen", "secrets", "--talos-version", "v1.6", "-o", path)
        return path.read_text()


def generated(folder, name, role, version="v1.12", patches=(), *, cluster="demo", endpoint=harness.ENDPOINT):
    secrets = folder / "secrets.yaml"
    secrets.write_text(_secrets(cluster))
    path = folder / f"{name}.yaml"
    made = judges.talosctl(
        *("gen", "config", cluster, endpoint, "--with-secrets", secrets, "--talos-version", version),
        *(
            "--kubernetes-version",
            "1.33.2",
            "--with-docs=false",
            "--with-examples=false",
            "-t",
            role,
            "-o",
            path,
        ),
        *(f"--config-patch={patch}" for patch in patches),
    )
    assert made.returncode == 0, made.stderr
    return path


def imported(tmp_path, *arguments):
    result = harness.run("import", *arguments, "--root", "new", cwd=tmp_path)
    assert result.code == 0, result.err
    return harness.Project(tmp_path / "new"), result


def differences(project, name, original):
    composed = project.ok("template", "-f", f"nodes/{name}.yaml", "--full").out
    sides = (configs.load_leniently(text, "config").normalised() for text in (original, composed))
    return [(change.document, change.path) for change in diff.changes(*sides)]


def committed(project):
    ignored = {line.strip("/") for line in project.read(".gitignore").splitlines()}
    return "\n".join(data.decode() for name, data in project.files().items() if name not in ignored)
