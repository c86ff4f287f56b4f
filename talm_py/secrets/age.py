"""talm's encrypted files: each string is an age file of its own, in an `ENC[AGE,data:...]` envelope."""

import base64
import datetime
import math
from dataclasses import dataclass, field
from typing import BinaryIO

from .. import errors
from ..yamltree import nodes

PREFIX = "ENC[AGE,data:"
# How a whole age file starts, plain or armoured.
FILE_STARTS = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")
# After its header, an age file has a nonce, and chunks that each end in a tag.
_NONCE, _CHUNK, _TAG = 16, 65536, 16


@dataclass(frozen=True)
class Key:
    """An age identity, and the file that it was read from."""

    file: str
    secret: str = field(repr=False)

    def encrypt(self, text: str) -> str:
        """Encrypt a text to an envelope. The result differs each time."""
        import pyrage  # needed only where a project is encrypted

        recipient = pyrage.x25519.Identity.from_str(self.secret).to_public()
        return f"{PREFIX}{base64.b64encode(pyrage.encrypt(text.encode(), [recipient])).decode()}]"

    def decrypt(self, envelope: str, where: errors.Location | None) -> str:
        """Open an envelope. Raises at `where` if it is damaged, or is for another key."""
        import pyrage

        try:
            sealed = base64.b64decode(envelope.removeprefix(PREFIX).removesuffix("]"), validate=True)
            return str(pyrage.decrypt(sealed, [pyrage.x25519.Identity.from_str(self.secret)]).decode())
        except (ValueError, OSError, pyrage.DecryptError) as error:
            raise self._explain(
                error, where, "this encrypted value is damaged", "restore the file from git"
            ) from None

    def encrypt_stream(self, plain: BinaryIO, sealed: BinaryIO) -> None:
        """Write a whole age file, as the program `age` does."""
        import pyrage

        try:
            pyrage.encrypt_io(plain, sealed, [pyrage.x25519.Identity.from_str(self.secret).to_public()])
        except pyrage.EncryptError as error:
            raise OSError(str(error)) from None

    def decrypt_stream(self, sealed: BinaryIO, plain: BinaryIO, where: errors.Location) -> None:
        """Open a whole age file. Raises at `where` if it is damaged, or is for another key."""
        import pyrage

        try:
            pyrage.decrypt_io(sealed, plain, [pyrage.x25519.Identity.from_str(self.secret)])
        except (ValueError, OSError, pyrage.DecryptError) as error:
            raise self._explain(
                error, where, "this encrypted file is damaged or cut short", "take another copy"
            ) from None

    def _explain(
        self, error: Exception, where: errors.Location | None, damage: str, hint: str
    ) -> errors.TalmError:
        if "No matching keys" in str(error):
            hint = f"put the key that the file was encrypted for in {self.file}"
            return errors.TalmError(f"{self.file} is not the key for this file", where=where, hint=hint)
        return errors.TalmError(damage, where=where, hint=hint)


def new_key_file() -> str:
    """Make a new identity, as the text of a key file in `age-keygen`'s format."""
    import pyrage

    identity = pyrage.x25519.Identity.generate()
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return f"# created: {now}\n# public key: {identity.to_public()}\n{identity}\n"


def find_identity(text: str) -> str:
    """Give the first identity in a key file, unchecked, or ""."""
    return next(
        (line.strip() for line in text.splitlines() if line.strip().startswith("AGE-SECRET-KEY-")), ""
    )


def read_key(text: str, file: str) -> Key:
    """Read the first identity in a key file."""
    import pyrage

    secret = find_identity(text)
    try:
        pyrage.x25519.Identity.from_str(secret)
    except pyrage.IdentityError:
        hint = "it needs one whole line that starts with AGE-SECRET-KEY-"
        raise errors.TalmError("this is not an age key", where=errors.Location(file), hint=hint) from None
    return Key(file, secret)


def is_envelope(node: nodes.Node) -> bool:
    """Tell whether a node is a string that is encrypted with age."""
    return isinstance(node, nodes.Scalar) and node.text.startswith(PREFIX)


def size_of(envelope: str) -> int | None:
    """Give the size in bytes of an envelope's text, which needs no key; None if the envelope is damaged."""
    try:
        sealed = base64.b64decode(envelope.removeprefix(PREFIX).removesuffix("]"), validate=True)
        payload = len(sealed) - sealed.index(b"\n", sealed.index(b"\n--- ") + 1) - 1 - _NONCE
    except ValueError:
        return None
    return payload - _TAG * math.ceil(payload / (_CHUNK + _TAG)) if payload >= _TAG else None


def seal(node: nodes.Node, key: Key, previous: nodes.Node | None = None) -> nodes.Node:
    """Encrypt every string. One that `previous` already holds keeps its ciphertext, so git shows real changes."""
    if isinstance(node, nodes.Map):
        old = previous.entries if isinstance(previous, nodes.Map) else {}
        return node.having(
            {name: seal(node.entries[name], key, old.get(name)) for name in sorted(node.entries)}
        )
    if isinstance(node, nodes.Seq):
        same_length = isinstance(previous, nodes.Seq) and len(previous.items) == len(node.items)
        earlier = (
            previous.items if same_length and isinstance(previous, nodes.Seq) else [None] * len(node.items)
        )
        return node.having(
            [seal(item, key, old_item) for item, old_item in zip(node.items, earlier, strict=True)]
        )
    text = node.data()
    if not isinstance(text, str) or is_envelope(node):
        return node
    if (
        isinstance(previous, nodes.Scalar)
        and is_envelope(previous)
        and key.decrypt(previous.text, previous.where) == text
    ):
        return previous
    return nodes.string(key.encrypt(text), node)
