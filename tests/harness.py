"""Run the program as a user does, in a project of its own."""

import contextlib
import functools
import io
import pathlib
import shutil
from typing import NamedTuple

from talm_py.cli import main
from talm_py.talos import contract
from talm_py.yamltree import edit, nodes, reader, writer
from tests import judges

ENDPOINT = "https://192.0.2.100:6443"
SHAPES = ("v1.11", "v1.12", "v1.14")
FIXTURES = (
    "single-nic",
    "multi-nic",
    "bond-vlan",
    "bridge",
    "hetzner",
    "dual-stack",
    "no-route",
    "running-leader",
)
CONTROLPLANE = "templates/controlplane.yaml"


class Result(NamedTuple):
    code: int
    out: str
    err: str


def run(*arguments, cwd="."):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(cwd), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main.main([str(argument) for argument in arguments])
    return Result(code, out.getvalue(), err.getvalue())


def fixture(name):
    return judges.data(f"nodes/{name}.yaml")


def documents(text):
    """Each document's data, by `Kind/name`, `Kind` or `v1alpha1`."""
    found = [root.data() for root in reader.load(text, nodes.Source("output")) if not nodes.is_null(root)]
    return {"/".join(filter(None, [each.get("kind", "v1alpha1"), each.get("name")])): each for each in found}


def _merged(lower, upper):
    both = isinstance(lower, dict) and isinstance(upper, dict)
    return lower | {key: _merged(lower.get(key), value) for key, value in upper.items()} if both else upper


@functools.cache
def _pinned(text, talos, kubernetes):
    text = edit.set_value(text, "Chart.yaml", ("templateOptions", "talosVersion"), talos)
    return edit.set_value(text, "Chart.yaml", ("templateOptions", "kubernetesVersion"), kubernetes)


class Project:
    def __init__(self, root):
        self.root = pathlib.Path(root)

    def run(self, *arguments):
        return run(*arguments, cwd=self.root)

    def ok(self, *arguments):
        result = self.run(*arguments)
        assert result.code == 0, result.err
        return result

    def refused(self, *arguments):
        """The error of a command that must fail, print no result and change no file."""
        before = self.files()
        result = self.run(*arguments)
        assert (result.code, result.out) == (1, ""), result.err
        assert self.files() == before
        return result.err

    def files(self):
        found = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        named = {path.relative_to(self.root).as_posix(): path.read_bytes() for path in found}
        # Any command may note that the secret files agree with their twins.
        notes = (".talm-py/twins/", ".talm-py/.gitignore")
        return {name: data for name, data in named.items() if not name.startswith(notes)}

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def append(self, name, text):
        self.write(name, self.read(name) + text)

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def pin(self, version, kubernetes=None):
        kubernetes = contract.parse(version).default_kubernetes if kubernetes is None else kubernetes
        self.write("Chart.yaml", _pinned(self.read("Chart.yaml"), version, kubernetes))

    def take(self, *addons):
        """List add-ons that ship, and copy them into the project."""
        for name in addons:
            shutil.copytree(judges.ROOT / "charts" / name, self.root / "charts" / name)
        self.append("Chart.yaml", writer.dump_data({"dependencies": [{"name": name} for name in addons]}))

    def set_values(self, values):
        if values:
            self.write(
                "values.yaml",
                writer.dump_data(_merged(reader.load_data(self.read("values.yaml"), "v"), values)),
            )

    def set_secret_values(self, values):
        """Leaves only the encrypted file, listed in Chart.yaml."""
        self.write("values-secret.yaml", writer.dump_data(values))
        self.ok("init", "--encrypt")
        (self.root / "values-secret.yaml").unlink()
        self.write(
            "Chart.yaml",
            self.read("Chart.yaml").replace("valueFiles: []", "valueFiles: [values-secret.encrypted.yaml]"),
        )

    def forget_secrets(self):
        """What a pull request's CI has."""
        for name in ("secrets.yaml", "talosconfig", "talm.key"):
            (self.root / name).unlink()

    def render(self, facts, *flags, role="controlplane"):
        path = fixture(facts) if isinstance(facts, str) else facts
        return self.run("template", "-t", f"templates/{role}.yaml", "--facts", path, *flags)

    def add_node(self, name="cp1", facts="bond-vlan", role="controlplane", address=None):
        """A node file with recorded facts; nothing is dialled."""
        file = f"nodes/{name}.yaml"
        self.write(file, f'# talm: templates=["templates/{role}.yaml"]\n')
        path = fixture(facts) if isinstance(facts, str) else facts
        self.ok(
            "template",
            "-f",
            file,
            "-I",
            "--facts",
            path,
            *(["--nodes", address, "-e", address] if address else []),
        )
        return file

    def full(self, file="nodes/cp1.yaml", *flags):
        return documents(self.ok("template", "-f", file, "--full", *flags).out)

    def talosctl_accepts(self, text, release="v1.12", mode="metal"):
        """Without talosctl the test goes on, and counts as skipped if all else passes."""
        path = self.root.parent / "judged.yaml"
        path.write_text(text)
        with judges.optional():
            verdict = judges.talosctl("validate", "-m", mode, "-c", path, release=release)
            assert verdict.returncode == 0, verdict.stderr
