"""Helm's package: a gzipped tar of one folder. It is unpacked in memory, so a refused one leaves nothing behind."""

import gzip
import io
import pathlib
import tarfile
import zlib

from ... import errors, limits
from .. import chartfile
from . import contents

SUFFIXES = (".tgz", ".tar.gz")


def pack(chart: contents.Chart) -> bytes:
    """Pack a chart with no time, owner or mode of its files, so that the same files give the same bytes."""
    name, packed = chart.metadata.name, io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for path in sorted(chart.files, key=lambda path: (path != chartfile.NAME, path)):
            entry = tarfile.TarInfo(f"{name}/{path}")
            entry.size = len(chart.files[path])
            archive.addfile(entry, io.BytesIO(chart.files[path]))
    return packed.getvalue()


def read_bytes(path: pathlib.Path, origin: str) -> bytes:
    """Read a package's file."""
    if not path.is_file():
        hint = "name a .tgz, as `talm-py package DIR` writes"
        raise errors.TalmError(f"there is no file {origin}", hint=hint)
    if path.stat().st_size > limits.CHART_BYTES:
        raise _too_large(origin)
    return path.read_bytes()


def unpack(data: bytes, origin: str, *, hidden: bool = False) -> contents.Chart:
    """Unpack a package, and refuse any entry that is no plain file of its one folder.

    Hidden files are left out unless asked for: a .gitignore or a .git must not land in a project.
    """
    found: dict[str, bytes] = {}
    try:
        plain = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.CHART_BYTES + 1)
        if len(plain) > limits.CHART_BYTES:
            raise _too_large(origin)
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as archive:
            top = None
            for entry in (entry for entry in archive if not entry.isdir()):
                folder, *parts = _split(entry, origin)
                top, path = top or folder, "/".join(parts)
                if folder != top:
                    raise _refuse(entry, "is outside the chart's folder", origin)
                file = archive.extractfile(entry)
                if file and (hidden or not any(part.startswith(".") for part in parts)):
                    if path in found:
                        raise _refuse(entry, "is there twice", origin)
                    found[path] = contents.normalise(file.read())
    except (OSError, EOFError, zlib.error, tarfile.TarError, ValueError):
        hint = "a package is a .tgz, as `talm-py package` writes; this one may be cut short"
        raise errors.TalmError(f"{origin} is not a chart's package", hint=hint) from None
    _refuse_clashes(found, origin)
    return contents.Chart(origin, found)


def _split(entry: tarfile.TarInfo, origin: str) -> list[str]:
    parts = entry.name.replace("\\", "/").removeprefix("./").split("/")
    if len(parts) < 2 or {"", ".", ".."} & set(parts):
        raise _refuse(entry, "is outside the chart's folder", origin)
    if not entry.isfile() or entry.issparse():
        raise _refuse(entry, "is a link, or some other thing than a plain file", origin)
    if not entry.name.isprintable() or len(entry.name) > 1024 or max(len(p.encode()) for p in parts) > 255:
        raise _refuse(entry, "cannot name a file", origin)
    return parts


def _refuse_clashes(files: contents.Files, origin: str) -> None:
    """Two paths that differ only in case are one file on a Mac, and no file can be a folder as well."""
    taken = {str(folder) for path in files for folder in pathlib.PurePosixPath(path.lower()).parents}
    for path in files:
        if path.lower() in taken:
            raise _refuse(tarfile.TarInfo(path), "has the name of another entry", origin)
        taken.add(path.lower())


def _refuse(entry: tarfile.TarInfo, reason: str, origin: str) -> errors.TalmError:
    hint = "ask its author for one made with `talm-py package`"
    return errors.TalmError(f"{origin} is refused: its entry {entry.name[:200]!r} {reason}", hint=hint)


def _too_large(origin: str) -> errors.TalmError:
    hint = "no chart is this large: check that it is the one you meant"
    return limits.exceeded("the chart", limits.CHART_BYTES, "bytes", errors.Location(origin), hint=hint)
