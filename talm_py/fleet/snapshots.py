"""Files that hold a snapshot of etcd: ours, which are encrypted with age, and talosctl's, which are plain.

A snapshot holds every Secret and can be gigabytes long, so it passes through a pipe, and never lies open on a disk.
"""

import concurrent.futures
import contextlib
import hashlib
import os
import pathlib
from collections.abc import Callable, Generator, Iterator
from typing import BinaryIO

from .. import errors
from ..project import files, vault
from ..secrets import age

_PIECE = 256 * 1024
# A snapshot is etcd's database, which is made of whole sectors, and then the SHA-256 of that.
_SECTOR, _DIGEST = 512, 32
_MAGIC_AT, _MAGIC = 16, b"\xed\xda\x0c\xed"


class Snapshot:
    """A file that was read through and found whole. With `allow_copy` it may be a copy of etcd's database file."""

    def __init__(self, path: pathlib.Path, keys: vault.Vault, *, allow_copy: bool = False) -> None:
        self.name, self.allow_copy, self._path = str(path), allow_copy, path
        self._where = errors.Location(self.name)
        if not path.is_file():
            reason = "it is not a regular file" if path.exists() else "there is no such file"
            raise errors.TalmError(f"cannot read the snapshot: {reason}", where=self._where)
        with path.open("rb") as file:
            self._key = keys.require_key(self._where) if file.read(64).startswith(age.FILE_STARTS) else None
        with contextlib.closing(self.read()) as pieces:
            self.size = _check(pieces, self._where, allow_copy=allow_copy)

    def read(self) -> Generator[bytes, None, None]:
        """Yield the plain snapshot, piece by piece."""
        with self._path.open("rb") as file:
            yield from _decrypt(file, self._key, self._where) if self._key else _cut(file)


@contextlib.contextmanager
def saving(path: pathlib.Path, key: age.Key, source: str) -> Iterator[Callable[[bytes], None]]:
    """Yield the function that takes a snapshot's pieces, which come from the node `source`.

    The file is then decrypted and checked, and only a whole one takes its place.
    """
    with files.writing(path, files.PRIVATE) as file:
        reader, writer = _open_pipe()

        def encrypt() -> None:
            with reader:
                key.encrypt_stream(reader, file)

        def write(piece: bytes) -> None:
            try:
                writer.write(piece)
            except BrokenPipeError:
                raise _PipeClosedError from None

        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            encrypting = pool.submit(encrypt)
            with contextlib.suppress(_PipeClosedError, BrokenPipeError), writer:
                yield write
            encrypting.result()  # raises what closed the pipe
        file.seek(0)
        try:
            _check(_decrypt(file, key, errors.Location(str(path))), None, allow_copy=False)
        except errors.TalmError:
            message = f"{source}: the snapshot did not arrive whole, so nothing was written"
            raise errors.TalmError(message, hint="run this again, or name another control plane") from None


class _PipeClosedError(Exception):
    """The encryption has stopped. It is no OSError, which would be taken for a lost connection."""


def _open_pipe() -> tuple[BinaryIO, BinaryIO]:
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb"), os.fdopen(writer, "wb")


def _cut(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(_PIECE), b"")


def _decrypt(file: BinaryIO, key: age.Key, where: errors.Location) -> Iterator[bytes]:
    reader, writer = _open_pipe()

    def decrypt() -> None:
        with writer:
            key.decrypt_stream(file, writer, where)

    with concurrent.futures.ThreadPoolExecutor(1) as pool, reader:
        decrypting = pool.submit(decrypt)
        yield from _cut(reader)
        decrypting.result()


def _check(pieces: Iterator[bytes], where: errors.Location | None, *, allow_copy: bool) -> int:
    """Raise unless the pieces make a whole snapshot, and return its size."""
    digest, size, start, tail = hashlib.sha256(), 0, b"", b""
    for piece in pieces:
        start, size, held = start or piece, size + len(piece), tail + piece
        digest.update(held[:-_DIGEST])
        tail = held[-_DIGEST:]
    if not start.startswith(_MAGIC, _MAGIC_AT):
        hint = (
            "name a file of `talm-py backup` or `talosctl etcd snapshot`, and unpack one that is compressed"
        )
        raise errors.TalmError("this is not a snapshot of etcd", where=where, hint=hint)
    if size % _SECTOR == 0 and not allow_copy:
        hint = "take another backup; for a copy of etcd's own database file, pass --recover-skip-hash-check"
        raise errors.TalmError("the snapshot has no checksum, so it may be cut short", where=where, hint=hint)
    if size % _SECTOR and digest.digest() != tail:
        message = "the snapshot is damaged or cut short: it does not match its checksum"
        raise errors.TalmError(message, where=where, hint="take another backup")
    return size
