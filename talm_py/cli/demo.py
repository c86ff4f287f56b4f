"""talm-py demo."""

import contextlib
import pathlib
import shlex
import shutil
import sys
from collections.abc import Sequence

import click

from .. import errors
from . import main, options, state

_MARKER = ".talm-py-demo"
_PIN = "v1.12"
_QUICK = ("--settle-time", "1s")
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


@click.command("demo")
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="talm-demo")
@state.pass_session
def command(session: state.Session, folder: pathlib.Path) -> None:
    """Run the whole job against three simulated nodes, and leave the project in DIR (./talm-demo)."""
    from ..sim import invented, lab
    from ..talos import contract

    root = _fresh(folder)
    with lab.running() as nodes, contextlib.chdir(root):
        addresses = [
            nodes.add(each).address for each in invented.small_cluster(contract.parse(_PIN).latest_release)
        ]
        session.console.say(f"Three simulated nodes wait in maintenance mode, at {', '.join(addresses)}.")
        _tour(session, addresses)
    session.console.say(
        f"\nThe simulated nodes are gone. The project is in {folder}: start with nodes/cp1.yaml."
    )


def _fresh(folder: pathlib.Path) -> pathlib.Path:
    """An empty folder. Only one that holds our marker is ever emptied."""
    from ..project import files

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


def _tour(session: state.Session, addresses: Sequence[str]) -> None:
    from ..project import files

    def run(why: str, *arguments: str, expect: int = 0) -> None:
        session.console.result((f"\n# {why}\n" if why else "") + f"$ talm-py {shlex.join(arguments)}\n")
        sys.stdout.flush()
        if (code := main.main(arguments)) != expect:
            raise errors.TalmError(
                f"`talm-py {arguments[0]}` ended with {code}, and the demo expected {expect}"
            )

    first, *workers = addresses
    run(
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
    run(
        "Write a node file from what each node reports.",
        "discover",
        "-i",
        "--nodes",
        first,
        "-t",
        "templates/controlplane.yaml",
    )
    run("", "discover", "-i", "--nodes", ",".join(workers), "-t", "templates/worker.yaml")
    run("Check every config, offline.", "validate")
    run("Install.", "apply", "-f", "nodes", "-i")
    run("Start etcd.", "bootstrap", "-f", "nodes/cp1.yaml")
    run("See how the nodes are.", "status")
    values = pathlib.Path("values.yaml")
    changed = files.read(values).replace("timeServers: []", "timeServers: [time.example.com]")
    files.write([files.Write(values, changed)])
    run(
        "values.yaml now has `timeServers: [time.example.com]`. Render again.",
        "template",
        "-f",
        "nodes",
        "-I",
    )
    run(
        "Compare the project with the nodes. Exit code 3 means that they differ.",
        "diff",
        expect=state.DIFFERENT,
    )
    run(
        "Roll the change out: the control plane, then both workers at once.",
        "apply",
        "-f",
        "nodes",
        "--parallel",
        "2",
        *_QUICK,
    )
    files.write([files.Write(pathlib.Path("lock-out.yaml"), _LOCK_OUT)])
    run(
        "lock-out.yaml would cut w1 off, so it is refused before anything is sent.",
        "apply",
        "-f",
        "nodes/w1.yaml",
        "-f",
        "lock-out.yaml",
        expect=state.FAILED,
    )
    run("Nothing differs now.", "diff")
