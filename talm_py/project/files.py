"""Reading and writing a project's files, so that none is ever left half written."""

import contextlib
import errno
import os
import pathlib
import stat
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from .. import errors, limits

PRIVATE = 0o600
YAML_SUFFIXES = (".yaml", ".yml")


class Write(NamedTuple):
    """A file to write. With no `mode`, an existing file keeps its own. With no `text`, the file is removed."""

    path: pathlib.Path
    text: str | bytes | None
    mode: int | None = None

    @property
    def data(self) -> bytes:
        return self.text.encode() if isinstance(self.text, str) else self.text or b""


def display_path(path: pathlib.Path) -> str:
    """Spell a path as the user would type it from here."""
    return os.path.relpath(path) if path.is_relative_to(pathlib.Path.cwd().parent) else str(path)


def read(path: pathlib.Path, name: str | None = None, *, verbatim: bool = False) -> str:
    """Read a UTF-8 file, with `name` for errors. `verbatim` keeps a BOM and CRLF, for text that is written back."""
    where = errors.Location(name or display_path(path))
    try:
        with path.open(
            encoding="utf-8" if verbatim else "utf-8-sig", newline="" if verbatim else None
        ) as file:
            text = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise errors.TalmError(f"cannot read the file: {error.strerror}", where=where) from None
    except UnicodeDecodeError:
        hint = "save it as UTF-8; `>` in Windows PowerShell writes UTF-16"
        raise errors.TalmError("the file is not UTF-8 text", where=where, hint=hint) from None
    if len(text) > limits.FILE_BYTES:
        raise limits.too_long("the file", where)
    return text


def resolve_inside(root: pathlib.Path, relative: str, where: errors.Location | None = None) -> pathlib.Path:
    """Resolve a path that a project file names, and refuse one that leads out of the project, even by a link."""
    path = None if "\0" in relative else pathlib.Path(os.path.realpath(root / relative))
    if path is None or not path.is_relative_to(root):
        raise errors.ForbiddenPathError(
            f"`{relative}` is outside the project", where=where, hint="copy the file into it"
        )
    return path


def write(writes: Iterable[Write], *, durable: bool = True) -> None:
    """Put every file on disk beside its place, and only then move them in: a full disk changes nothing.

    Files that can be made again need not be `durable` against a power cut, which spares a wait for the disk.
    """
    staged: list[tuple[pathlib.Path | None, pathlib.Path]] = []
    path = None
    try:
        for each in writes:
            path = pathlib.Path(os.path.realpath(each.path))
            if each.text is None:
                staged.append((None, each.path))
            elif not _holds(path, each):
                temporary = _name_temporary(path)
                staged.append((temporary, path))
                _stage(temporary, path, each.data, each.mode, durable)
        for source, path in staged:
            if source:
                source.replace(path)
            else:
                path.unlink(missing_ok=True)
    except OSError as error:
        where = errors.Location(display_path(path)) if path else None
        raise errors.TalmError(f"cannot write the file: {error.strerror}", where=where) from None
    finally:
        for source, _ in staged:
            if source:
                with contextlib.suppress(OSError):
                    source.unlink()


@contextlib.contextmanager
def writing(path: pathlib.Path, mode: int) -> Iterator[BinaryIO]:
    """Open a file that is too large to hold in memory. It takes its place only if the block ends well."""
    path = pathlib.Path(os.path.realpath(path))
    temporary = _name_temporary(path)
    try:
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, "it is not a regular file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode), "w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        where = errors.Location(display_path(path))
        raise errors.TalmError(f"cannot write the file: {error.strerror or error}", where=where) from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _name_temporary(path: pathlib.Path) -> pathlib.Path:
    return path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.talm-tmp")


def _holds(path: pathlib.Path, wanted: Write) -> bool:
    if not path.exists():
        return False
    if not path.is_file():
        raise OSError(errno.EINVAL, "it is not a regular file")
    same_mode = wanted.mode in (None, stat.S_IMODE(path.stat().st_mode))
    return same_mode and path.read_bytes() == wanted.data


def _stage(temporary: pathlib.Path, path: pathlib.Path, data: bytes, mode: int | None, durable: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o666), "wb") as file:
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        file.write(data)
        file.flush()
        if durable:
            os.fsync(file.fileno())


@contextlib.contextmanager
def locked(root: pathlib.Path) -> Iterator[None]:
    """Keep other runs from changing the project. The lock is on the folder, and ends with the process."""
    import fcntl

    handle = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            hint = "wait for it to finish; one run takes many nodes at once with `-f nodes/`"
            raise errors.TalmError("another talm-py is changing this project", hint=hint) from None
        yield
    finally:
        os.close(handle)


def list_files(folder: pathlib.Path, suffixes: tuple[str, ...] = YAML_SUFFIXES) -> list[pathlib.Path]:
    """List the files at any depth, in name order, but not the hidden ones of editors and git."""
    found = (path for path in folder.rglob("*") if path.name.endswith(suffixes) and path.is_file())
    return sorted(
        path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
