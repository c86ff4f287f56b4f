"""talm-py sim: simulated Talos nodes on loopback."""

import contextlib
import signal
import time
from pathlib import Path

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("sim")
@click.option(
    "--facts",
    "files",
    type=_FILE,
    multiple=True,
    required=True,
    help="What the node reports. Repeat for more nodes.",
)
@click.option(
    "--listen",
    metavar="ADDRESS:PORT",
    default="127.0.0.1:50000",
    show_default=True,
    help="A loopback address. Further nodes take the next ports; port 0 picks free ones.",
)
@click.option("--talos-version", metavar="VERSION", help="The release to act as, instead of the facts' own.")
@click.option(
    "--secrets",
    type=_FILE,
    help="Signs a worker's certificate, as a control plane would. Default: this project's secrets.yaml.",
)
def command(files: tuple[Path, ...], listen: str, talos_version: str | None, secrets: Path | None) -> None:
    """Run a simulated Talos node, which starts in maintenance mode."""
    from ..actions import simulate
    from ..sim import lab, listener

    first = listener.loopback(listen)
    machines = list(map(simulate.read_facts, files))
    signer = simulate.read_bundle(secrets) if secrets else simulate.project_secrets
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        lab.running(secrets=signer, pace=0.5, log=lambda line: click.echo(line, err=True)) as nodes,
    ):
        for number, found in enumerate(machines):
            address = first._replace(port=first.port and first.port + number)
            node = nodes.add(found, version=talos_version, listen=str(address))
            click.echo(f"listening on {node.address}: Talos {node.state().version} in maintenance mode")
            click.echo(f"certificate fingerprint: {node.fingerprint}")
        while True:
            time.sleep(3600)
