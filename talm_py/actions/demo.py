"""`demo`: run the whole job, command by command, against three simulated nodes."""

import contextlib
import pathlib
import shlex
import shutil
from collections.abc import Callable, Sequence

from .. import errors
from ..fleet import ui as uis
from ..project import files
from ..sim import invented, lab
from ..talos import contract

# Runs one talm-py command line, and returns its exit code.
Execute = Callable[[Sequence[str]], int]

_FAILED, _DIFFERENT = 1, 3
_MARKER = ".talm-py-demo"
_PIN = "v1.12"
_QUICK = ("--settle-time", "1s")
_INVENTORY = """\
nodes:
  cp1: {{role: controlplane, address: "{}"}}
  w1: {{role: worker, address: "{}"}}
  w2: {{role: worker, address: "{}"}}
"""
_LOCK_OUT = """\
# A mistake: eth0 joins a bond, and its address is not restated there.
apiVersion: v1alpha1
kind: LinkConfig
name: eth0
$patch: delete
---
apiVersion: v1alpha1
kind: BondConfig
name: bond0
links: [eth0]
bondMode: active-backup
"""


def run(folder: pathlib.Path, execute: Execute, ui: uis.UI) -> None:
    """Make a project in `folder`, and take three simulated nodes through their life with it."""
    root = _prepare_folder(folder)
    with lab.running() as nodes, contextlib.chdir(root):
        addresses = [
            nodes.add(each).address for each in invented.small_cluster(contract.parse(_PIN).default_release)
        ]
        ui.say(f"Three simulated nodes wait in maintenance mode, at {', '.join(addresses)}.")
        _tour(addresses, execute, ui)
    ui.say(f"\nThe simulated nodes are gone. The project is in {folder}: start with nodes/cp1.yaml.")


def _prepare_folder(folder: pathlib.Path) -> pathlib.Path:
    """Make the folder, or empty it if it holds the demo's marker. Any other folder with content is refused."""
    root = folder.resolve()
    if (root / _MARKER).is_file():
        for entry in root.iterdir():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            elif entry.name != _MARKER:
                entry.unlink()
    elif root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise errors.TalmError(
            f"{folder} exists, and the demo did not make it", hint="name a new folder: talm-py demo DIR"
        )
    files.write(
        [files.Write(root / _MARKER, "`talm-py demo` empties this folder. Remove this file to keep it.\n")]
    )
    return root


def _tour(addresses: Sequence[str], execute: Execute, ui: uis.UI) -> None:
    def step(why: str, *arguments: str, expect: int = 0) -> None:
        ui.show((f"\n# {why}\n" if why else "") + f"$ talm-py {shlex.join(arguments)}\n", result=True)
        if (code := execute(arguments)) != expect:
            raise errors.TalmError(
                f"`talm-py {arguments[0]}` ended with {code}, and the demo expected {expect}"
            )

    first, *workers = addresses
    step(
        "Make a project: the chart, its values and the cluster's secrets.",
        "init",
        "--root",
        ".",
        "--preset",
        "generic",
        "--name",
        "demo",
        "--talos-version",
        _PIN,
        "--cluster-endpoint",
        "https://192.0.2.11:6443",
        "--endpoints",
        first,
    )
    step("Take the firewall add-on.", "dependency", "add", "firewall")
    inventory = _INVENTORY.format(first, *workers)
    files.write([files.Write(pathlib.Path("inventory.yaml"), inventory)])
    ui.show(f"\n# List the nodes in inventory.yaml.\n{inventory}", result=True)
    step(
        "Write the node files. What is not declared comes from what each node reports.",
        "template",
        "-I",
        "-i",
    )
    step("Check every config, offline.", "validate")
    step("Install the nodes, start etcd and fetch the kubeconfig.", "sync", "--yes", *_QUICK)
    step("See how the nodes are.", "status")
    values = pathlib.Path("values.yaml")
    changed = files.read(values).replace("timeServers: []", "timeServers: [time.example.com]")
    files.write([files.Write(values, changed)])
    step(
        "values.yaml now has `timeServers: [time.example.com]`. Render again.", "template", "-I", "--offline"
    )
    step("Compare the project with the nodes. Exit code 3 means that they differ.", "diff", expect=_DIFFERENT)
    step(
        "Roll the change out: the control plane, then both workers at once.",
        "sync",
        "--yes",
        "--parallel",
        "2",
        *_QUICK,
    )
    files.write([files.Write(pathlib.Path("lock-out.yaml"), _LOCK_OUT)])
    step(
        "lock-out.yaml would cut w1 off, so it is refused before anything is sent.",
        "apply",
        "-f",
        "nodes/w1.yaml",
        "-f",
        "lock-out.yaml",
        expect=_FAILED,
    )
    step("Nothing is left to do.", "sync", "--dry-run")
