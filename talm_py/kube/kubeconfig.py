"""Read a kubeconfig's current context. Its private key never reaches the disk, as it would through lightkube."""

import base64
import pathlib
import ssl
import urllib.parse
from dataclasses import dataclass, field
from typing import Any

from .. import errors
from ..api import tls

_SECRETS = ("client-key-data", "token", "password")
_CERTIFICATE = ("client-certificate", "client-certificate-data", "client-key", "client-key-data")


@dataclass(frozen=True)
class Context:
    """A server, the TLS that reaches it, and what else the user signs in with, such as a token."""

    server: str
    tls: ssl.SSLContext = field(repr=False)
    user: dict[str, Any] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)


def read(data: object, file: str, folder: pathlib.Path = pathlib.Path()) -> Context:
    """Read the current context of a parsed kubeconfig. The paths in it are relative to `folder`."""
    where, hint = errors.Location(file), "`talm-py kubeconfig` fetches a new one"

    def find(section: str, name: object) -> dict[str, Any]:
        entries = data.get(f"{section}s") if isinstance(data, dict) else None
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and entry.get("name") == name and isinstance(entry.get(section), dict):
                return dict(entry[section])
        raise errors.TalmError(f"the kubeconfig has no {section} `{name}`", where=where, hint=hint)

    def load_pem(entry: dict[str, Any], key: str) -> str:
        if inline := entry.get(f"{key}-data"):
            return base64.b64decode(inline).decode()
        return (folder / entry[key]).read_text() if entry.get(key) else ""

    if not isinstance(data, dict) or not data.get("current-context"):
        raise errors.TalmError("this is no kubeconfig with a current-context", where=where, hint=hint)
    chosen = find("context", data["current-context"])
    cluster, user = find("cluster", chosen.get("cluster")), find("user", chosen.get("user"))
    server = str(cluster.get("server") or "")
    if not host_of(server):
        raise errors.TalmError("the kubeconfig's server is no https:// URL", where=where, hint=hint)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if cluster.get("insecure-skip-tls-verify") is True:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif authority := load_pem(cluster, "certificate-authority"):
            context.load_verify_locations(cadata=authority)
        else:
            context.load_default_certs()
        if certificate := load_pem(user, "client-certificate"):
            tls.load_identity(context, certificate, load_pem(user, "client-key"))
    except (OSError, ValueError, TypeError):
        message = "the kubeconfig's certificates are missing or damaged, or its key does not match them"
        raise errors.TalmError(message, where=where, hint=hint) from None
    secrets = tuple(str(user[key]) for key in _SECRETS if user.get(key))
    return Context(server, context, {key: user[key] for key in user.keys() - _CERTIFICATE}, secrets)


def host_of(server: str) -> str:
    """Return the host of a server's URL; empty unless that is a plain https:// URL."""
    try:
        url = urllib.parse.urlsplit(server)
        return (url.hostname or "") if url.scheme == "https" and url.port != 0 and not url.username else ""
    except ValueError:
        return ""
