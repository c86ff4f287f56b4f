"""TLS contexts for the Talos API. No private key is written to disk in the clear."""

import contextlib
import functools
import os
import secrets
import ssl
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from .. import errors
from . import talosconfig


@functools.lru_cache(maxsize=8)
def client_context(credentials: talosconfig.Credentials | None, *, verify: bool) -> ssl.SSLContext:
    """Make the TLS context for dialling. With no credentials, as in maintenance mode, nothing is verified."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2"])
    if credentials is None or not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if credentials is not None:
        try:
            context.load_verify_locations(cadata=credentials.ca)
            load_identity(context, credentials.crt, credentials.key)
        except (OSError, ValueError):
            raise errors.TalmError(
                "the talosconfig's certificates are damaged, or its key does not match them",
                hint="`talm-py talosconfig` makes a new one from secrets.yaml",
            ) from None
    return context


def load_identity(context: ssl.SSLContext, crt: str, key: str) -> None:
    """Give a context its certificate and key, which `ssl` only reads from paths."""
    key = key.replace("ED25519 PRIVATE KEY", "PRIVATE KEY")
    if not Path("/dev/fd").is_dir():
        load_through_encrypted_file(context, crt, key)
        return
    with _pipe(crt) as crt_path, _pipe(key) as key_path:
        context.load_cert_chain(crt_path, key_path, password="")  # never prompt


def load_through_encrypted_file(context: ssl.SSLContext, crt: str, key: str) -> None:
    """Load an identity where there is no /dev/fd, through a file whose password exists only in memory."""
    from cryptography.hazmat.primitives import serialization

    password = secrets.token_hex(32).encode()
    locked = serialization.load_pem_private_key(key.encode(), password=None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "identity.pem")
        path.write_bytes(crt.encode() + b"\n" + locked)
        context.load_cert_chain(path, password=password)


@contextlib.contextmanager
def _pipe(text: str) -> Iterator[str]:
    read, write = os.pipe()

    def feed() -> None:
        with contextlib.suppress(BrokenPipeError), os.fdopen(write, "wb") as file:
            file.write(text.encode())

    # A thread, because text larger than the pipe's buffer would block us.
    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield f"/dev/fd/{read}"
    finally:
        os.close(read)
        feeder.join()
