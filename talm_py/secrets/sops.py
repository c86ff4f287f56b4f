"""SOPS files, through the user's own `sops` and its keys."""

import pathlib

from .. import errors
from ..yamltree import nodes


class LockedError(errors.TalmError):
    """The key for a file is not at hand."""


def is_sops(tree: nodes.Map) -> bool:
    """Tell whether a file's content has SOPS's metadata."""
    return bool(tree.text("sops", "mac"))


def is_envelope(node: nodes.Node) -> bool:
    """Tell whether a node is a value that SOPS encrypted."""
    return isinstance(node, nodes.Scalar) and node.text.startswith("ENC[AES256_GCM,")


def describe(envelope: str) -> tuple[str, int]:
    """Give what an envelope shows without the key: its value's type, and its size in bytes."""
    data = envelope.partition("data:")[2].partition(",")[0]
    return envelope.rpartition("type:")[2].removesuffix("]"), len(data.rstrip("=")) * 3 // 4


def decrypt(path: pathlib.Path, shown: str, kind: str = "yaml") -> str:
    """Return a file's clear text. Raises LockedError if `sops` or its key is missing; errors call it `shown`."""
    import subprocess  # slow to import, and most projects have no SOPS file

    where = errors.Location(shown)
    command = ["sops", "--decrypt", "--input-type", kind, "--output-type", kind, str(path.absolute())]
    try:
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, check=False
        )
    except FileNotFoundError:
        raise LockedError(
            "this is a SOPS file, and `sops` is not installed", where=where, hint="install sops"
        ) from None
    if done.returncode == 128:
        hint = "give sops the key, for example in SOPS_AGE_KEY_FILE"
        raise LockedError("sops has no key that opens this file", where=where, hint=hint)
    if done.returncode:
        hint = f"run `sops --decrypt {shown}` to see why; a file that was edited without sops fails its MAC"
        raise errors.TalmError(
            f"sops cannot decrypt this file (exit code {done.returncode})", where=where, hint=hint
        )
    return done.stdout
