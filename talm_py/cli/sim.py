"""talm-py sim: simulated Talos nodes on loopback."""

import contextlib
import signal
import time
from collections.abc import Callable
from pathlib import Path

import click

from .. import errors
from ..discovery import facts
from ..talos import bundle as bundles
from ..yamltree import reader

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
    from ..sim import lab, listener  # gRPC and cryptography are slow to import

    first = listener.loopback(listen)
    machines = [facts.parse(_read(file), str(file)) for file in files]
    signer = _bundle(secrets) if secrets else _project_secrets(Path.cwd())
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


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        raise errors.TalmError("cannot read this file as text", where=errors.Location(str(file))) from None


def _bundle(file: Path) -> bundles.Bundle:
    return bundles.Bundle.from_data(reader.load_data(_read(file), str(file)), str(file))


def _project_secrets(start: Path) -> Callable[[], bundles.Bundle | None]:
    """Looked for only when a worker needs them, as `init` may run after the simulator has started."""

    def find() -> bundles.Bundle | None:
        root = next((folder for folder in (start, *start.parents) if (folder / "Chart.yaml").is_file()), None)
        with contextlib.suppress(errors.TalmError):
            return _bundle(root / "secrets.yaml") if root else None
        return None

    return find
