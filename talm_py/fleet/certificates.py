"""Find the project's certificates that expire soon. Nodes renew their own."""

import contextlib
import datetime
from collections.abc import Iterator
from typing import NamedTuple

from .. import errors
from ..talos import bundle as bundles
from ..talos import pki
from . import credentials, dialling

SOON = datetime.timedelta(days=30)
_ROTATE = "`talm-py rotate-ca` replaces it"
_BY_HAND = "neither talm-py nor talosctl can replace it; see Talos's guide to CA rotation"
_AUTHORITIES = {
    "os": ("the Talos CA", _ROTATE),
    "k8s": ("the Kubernetes CA", _ROTATE),
    "k8saggregator": ("the aggregator CA", _BY_HAND),
    "etcd": ("the etcd CA", _BY_HAND),
}


class Expiry(NamedTuple):
    """A certificate, the file that holds it, and its last valid moment."""

    name: str
    file: str
    end: datetime.datetime
    remedy: str

    @property
    def warning(self) -> errors.Problem:
        verb = "expired" if self.end < datetime.datetime.now(datetime.UTC) else "expires"
        message = f"{self.name} {verb} on {self.end:%Y-%m-%d at %H:%M} UTC"
        return errors.Problem(message, errors.Location(self.file), self.remedy)


def list_expiring(dialer: dialling.Dialer) -> list[Expiry]:
    """List those that end within 30 days, soonest first. A file that cannot be read here is left out."""
    found: list[Expiry] = []
    for read in (_read_talosconfig, _read_secrets, _read_kubeconfig):
        with contextlib.suppress(errors.TalmError):
            found += read(dialer)
    limit = datetime.datetime.now(datetime.UTC) + SOON
    return sorted((each for each in found if each.end <= limit), key=lambda each: each.end)


def _read_talosconfig(dialer: dialling.Dialer) -> Iterator[Expiry]:
    file, remedy = (
        dialer.workspace.project.name_of(dialer.talosconfig_path),
        "`talm-py talosconfig` issues a new one",
    )
    yield Expiry("the client certificate", file, pki.validity(dialer.credentials.crt)[1], remedy)


def _read_secrets(dialer: dialling.Dialer) -> Iterator[Expiry]:
    workspace = dialer.workspace
    file = workspace.project.name_of(workspace.options.secrets or workspace.project.secrets)
    for key, (name, remedy) in _AUTHORITIES.items():
        yield Expiry(name, file, pki.validity(workspace.bundle.pem(f"certs.{key}.crt"))[1], remedy)


def _read_kubeconfig(dialer: dialling.Dialer) -> Iterator[Expiry]:
    project = dialer.workspace.project
    users = credentials.read(dialer.workspace, project.kubeconfig).get("users")
    for entry in users if isinstance(users, list) else ():
        user = entry.get("user") if isinstance(entry, dict) else None
        if isinstance(user, dict) and (
            pem := bundles.decode_pem(user.get("client-certificate-data"), "CERTIFICATE")
        ):
            name, remedy = f"the certificate of {entry.get('name')}", "`talm-py kubeconfig` fetches a new one"
            yield Expiry(name, project.name_of(project.kubeconfig), pki.validity(pem)[1], remedy)
