"""`sim`: run simulated nodes on loopback."""

import contextlib
import ipaddress
import pathlib
from collections.abc import Callable, Iterator, Sequence

from .. import errors
from ..api import target
from ..machine import facts
from ..project import files, layout, vault
from ..secrets import redaction
from ..sim import invented, lab, listener
from ..talos import bundle as bundles
from ..talos import contract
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
    invented_count: int,
    talos_version: str | None,
    secrets: pathlib.Path | None,
    install_time: float,
    bad_flags: Sequence[str],
    log: Callable[[str], None],
) -> Iterator[list[lab.Node]]:
    """Run nodes until the block ends.

    Files of facts take the ports from that of `listen` upward. Invented machines take the addresses instead.
    """
    first = listener.loopback(listen)
    machines = [
        (_read_facts(path), first._replace(port=first.port and first.port + number))
        for number, path in enumerate(facts_files)
    ]
    machines += _invent(invented_count, first, talos_version or contract.STABLE.default_release)
    signer = _read_bundle(secrets) if secrets else _find_project_secrets
    with lab.running(secrets=signer, pace=0.5, log=log) as nodes:
        nodes.cluster.bad_flags.update(flag.lstrip("-") for flag in bad_flags)
        for found, address in machines:
            nodes.add(
                found,
                version=talos_version,
                listen=str(address),
                install_time=install_time,
                downtime=_DOWNTIME,
                pod_delay=_POD_DELAY,
                moves=not facts_files,
            )
        yield nodes.nodes


def _invent(count: int, first: target.Address, version: str) -> Iterator[tuple[facts.Facts, target.Address]]:
    start = ipaddress.ip_address(first.host)
    if count and (start.version != 4 or not 1 < start.packed[-1] <= 255 - count):
        message = (
            f"{count} machines do not fit from {start}: they share a /24, whose first address is the gateway"
        )
        raise errors.TalmError(message, hint="pass something like --listen 127.0.7.101")
    for number in range(count):
        ip = ipaddress.IPv4Address(int(start) + number)
        yield invented.just_booted(number + 1, ip, version), first._replace(host=str(ip))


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
