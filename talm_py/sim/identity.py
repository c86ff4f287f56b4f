"""The certificate that a simulated node shows, and whose certificates it accepts."""

import contextlib
import datetime
import ssl

from ..api import tls
from ..talos import pki
from . import cluster as clusters
from . import machine as machines

_BACKDATE = datetime.timedelta(minutes=1)


class Identity:
    """The TLS side of one listener."""

    def __init__(self, cluster: clusters.Cluster, machine: machines.Machine, host: str) -> None:
        self._cluster, self._machine, self._host = cluster, machine, host
        self._born = datetime.datetime.now(datetime.UTC)
        self._made_for: object = None
        self._context: ssl.SSLContext | None = None
        self._signer: tuple[int, pki.Pair | None] = (0, None)
        self.fingerprint = ""

    def context(self) -> ssl.SSLContext | None:
        """Return the TLS context to serve with. None while nobody signs for a worker, or the CA is unusable."""
        machine = self._machine
        trusted = clusters.os_cas(machine) if machine.configured else []
        hosts = self._hosts() if machine.configured else [self._host]
        now = datetime.datetime.now(datetime.UTC)
        # A certificate lasts a day, so it is renewed well within that.
        wanted = machine.boots, trusted, hosts, (now - self._born) // (pki.SERVER_LIFETIME / 2)
        if wanted != self._made_for or self._context is None:
            self._made_for, self._context, self.fingerprint = wanted, None, ""
            if ca := self._ca(trusted):
                with contextlib.suppress(pki.PkiError, OSError, ValueError):
                    pair = pki.issue_server(ca, machine.hostname, hosts, start=now - _BACKDATE)
                    self._context, self.fingerprint = (
                        _server_context(pair, trusted),
                        pki.fingerprint(pair.crt),
                    )
        return self._context

    def _ca(self, trusted: list[str]) -> pki.Pair | None:
        if not trusted:
            return pki.new_ca("talos", "ed25519")  # maintenance mode trusts nobody, and nobody trusts it
        found = self._cluster.signer(self._machine)
        boot, earlier = self._signer
        if found is None and boot == self._machine.boots and earlier and earlier.crt in trusted:
            return earlier  # a worker that has its certificate keeps serving without a control plane
        self._signer = self._machine.boots, found
        return found

    def _hosts(self) -> list[str]:
        assert self._machine.active is not None
        extra = [name.text for name in self._machine.active.config.legacy.scalars("machine", "certSANs")]
        names = [self._host, "localhost", self._machine.hostname, *self._machine.net.ips, *extra]
        return [name for name in names if name and name.isascii()]


def _server_context(pair: pki.Pair, trusted: list[str]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.set_alpn_protocols(["h2"])
    tls.load_identity(context, pair.crt, pair.key)
    if trusted:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata="\n".join(trusted))
    return context
