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

# Longer than the two seconds for which a node must stay healthy by default.
_POD_DELAY = 3.0
# talosctl looks again after a second, and waits for ever if it has missed the whole reboot.
_DOWNTIME = 2.0


@contextlib.contextmanager
def running(
    facts_files: Sequence[pathlib.Path],
    listen: str,
    *,
    talos_version: str | None,
    secrets: pathlib.Path | None,
    install_time: float,
    bad_flags: Sequence[str],
    log: Callable[[str], None],
) -> Iterator[list[lab.Node]]:
    """Run a node for each file of facts, from the port of `listen` upward, until the block ends."""
    first = listener.loopback(listen)
    machines = list(map(_read_facts, facts_files))
    signer = _read_bundle(secrets) if secrets else _find_project_secrets
    with lab.running(secrets=signer, pace=0.5, log=log) as nodes:
        nodes.cluster.bad_flags.update(flag.lstrip("-") for flag in bad_flags)
        for number, found in enumerate(machines):
            address = first._replace(port=first.port and first.port + number)
            nodes.add(
                found,
                version=talos_version,
                listen=str(address),
                install_time=install_time,
                downtime=_DOWNTIME,
                pod_delay=_POD_DELAY,
            )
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
