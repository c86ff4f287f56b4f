"""The content of a talosconfig: the client's certificate, and whom to dial."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .. import errors
from ..talos import bundle as bundles

ADMIN = "os:admin"
_REISSUE = "`talm-py talosconfig` makes a new one from secrets.yaml"


@dataclass(frozen=True)
class Credentials:
    """One context of a talosconfig. `ca`, `crt` and `key` are PEM text."""

    ca: str = field(repr=False)
    crt: str = field(repr=False)
    key: str = field(repr=False)
    endpoints: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()


def credentials(data: object, file: str, context: str | None = None) -> Credentials:
    """Read the named context, or the current one."""
    where = errors.Location(file)
    contexts = data.get("contexts") if isinstance(data, dict) else None
    if not isinstance(data, dict) or not isinstance(contexts, dict) or not contexts:
        raise errors.TalmError("not a talosconfig: it has no contexts", where=where, hint=_REISSUE)
    by_name = {str(key): value for key, value in contexts.items()}
    name = context or str(data.get("context") or "")
    if name not in by_name:
        raise errors.TalmError(
            f"there is no context {name!r}" if name else "no context is selected",
            where=where,
            hint=f"pass --context with one of: {', '.join(by_name)}",
        )
    entry = by_name[name] if isinstance(by_name[name], dict) else {}
    if entry.get("auth") and not entry.get("crt"):
        raise errors.TalmError(
            f"context {name!r} signs in through Omni or a password, which talm-py does not support",
            where=where,
            hint="use a context with a client certificate",
        )

    def pem(key: str, label: str) -> str:
        text = bundles.decode_pem(entry.get(key), label)
        if text is None:
            fault = f"is not base64 of a PEM {label.lower()}" if entry.get(key) else "is missing"
            raise errors.TalmError(f"contexts.{name}.{key} {fault}", where=where, hint=_REISSUE)
        return text

    def addresses(key: str) -> tuple[str, ...]:
        value = entry.get(key) or []
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise errors.TalmError(f"contexts.{name}.{key} is not a list of addresses", where=where)
        return tuple(value)

    old_style = (str(entry["target"]),) if entry.get("target") else ()
    return Credentials(
        ca=pem("ca", "CERTIFICATE"),
        crt=pem("crt", "CERTIFICATE"),
        key=pem("key", "PRIVATE KEY"),
        endpoints=addresses("endpoints") or old_style,
        nodes=addresses("nodes"),
    )


def issue(
    bundle: bundles.Bundle,
    name: str,
    endpoints: Iterable[str],
    nodes: Iterable[str] = (),
    *,
    roles: Iterable[str] = (),
    lifetime: datetime.timedelta | None = None,
) -> dict[str, Any]:
    """Make a talosconfig with one context and a fresh certificate, by default an admin's for a year."""
    from ..talos import pki  # cryptography is slow to import, and reading a talosconfig needs none

    ca = pki.Pair(bundle.pem("certs.os.crt"), bundle.pem("certs.os.key"))
    issued = pki.issue_client(ca, sorted(set(roles)) or [ADMIN], lifetime=lifetime or pki.CLIENT_LIFETIME)
    entry: dict[str, Any] = {"endpoints": list(endpoints)}
    if listed := list(nodes):
        entry["nodes"] = listed
    entry["ca"] = bundle.get("certs.os.crt")
    entry["crt"] = bundles.encode_pem(issued.crt)
    entry["key"] = bundles.encode_pem(issued.key)
    return {"context": name, "contexts": {name: entry}}
