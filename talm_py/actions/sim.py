"""`sim`: run simulated nodes on loopback."""

import contextlib
import pathlib
from collections.abc import Callable, Iterator, Sequence

from .. import errors
from ..machine import facts
from ..project import files, layout, vault
from ..secrets import redaction
from ..sim import lab, listener
from ..talos import bundle as bundles
from ..yamltree import reader


@contextlib.contextmanager
def running(
    facts_files: Sequence[pathlib.Path],
    listen: str,
    *,
    talos_version: str | None,
    secrets: pathlib.Path | None,
    log: Callable[[str], None],
) -> Iterator[list[lab.Node]]:
    """Run a node for each file of facts, from the port of `listen` upward, until the block ends."""
    first = listener.loopback(listen)
    machines = list(map(_read_facts, facts_files))
    signer = _read_bundle(secrets) if secrets else _find_project_secrets
    with lab.running(secrets=signer, pace=0.5, log=log) as nodes:
        for number, found in enumerate(machines):
            address = first._replace(port=first.port and first.port + number)
            nodes.add(found, version=talos_version, listen=str(address))
        yield nodes.nodes


def _read_facts(path: pathlib.Path) -> facts.Facts:
    return facts.parse(files.read(path, str(path)), str(path))


def _read_bundle(path: pathlib.Path) -> bundles.Bundle:
    return bundles.Bundle.from_data(reader.load_data(files.read(path, str(path)), str(path)), str(path))


def _find_project_secrets() -> bundles.Bundle | None:
    """Look for the secrets only when a worker needs them, as `init` may run after the simulator has started."""
    with contextlib.suppress(errors.TalmError):
        project = layout.find(None)
        return vault.Vault(project, redaction.Redactor()).bundle(project.secrets)
    return None
