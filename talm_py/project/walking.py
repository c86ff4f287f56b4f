"""Find the files in a folder, and name whatever may hide more of them.

pathlib's own `rglob` passes over links to folders, broken links and unreadable folders without a word.
"""

import errno
import fnmatch
import os
import pathlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MEND_LINK = "point it at a file or a folder that exists, or remove it"
_LOOP = "this link leads in a circle"


class Fault(NamedTuple):
    """A path that cannot be looked into."""

    path: pathlib.Path
    reason: str
    hint: str


def find_fault(path: pathlib.Path) -> Fault | None:
    """Tell why a path cannot be reached, unless the reason is only that nothing is there."""
    try:
        path.stat()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return _describe_unreadable(path, error)
        nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
        if not nearest.exists():
            reason = _LOOP if error.errno == errno.ELOOP else "this link leads nowhere"
            return Fault(nearest, reason, _MEND_LINK)
    return None


def _describe_unreadable(path: pathlib.Path, error: OSError) -> Fault:
    hint = "check the permissions of the folders on the way to it"
    return Fault(path, f"this cannot be read ({error.strerror})", hint)


def walk(
    folder: pathlib.Path, *, follow_links: bool = True, hidden: bool = False
) -> Iterator[pathlib.Path | Fault]:
    """Yield the files at any depth in name order, and each fault. A folder that does not exist has none.

    Names that start with a dot are those of editors and git, and are left out unless `hidden` is set.
    """

    def descend(path: pathlib.Path, above: Sequence[pathlib.Path]) -> Iterator[pathlib.Path | Fault]:
        real = path.resolve()
        if any(each.is_relative_to(real) for each in above):
            yield Fault(path, _LOOP, "point it at a folder that does not hold the link, or remove it")
        elif above and not follow_links and path.is_symlink():
            yield Fault(path, "this is a link to a folder", "put a copy in its place to use it")
        else:
            for found in list_children(path, hidden=hidden):
                if isinstance(found, Child) and found.is_folder:
                    yield from descend(found.path, [*above, real])
                else:
                    yield found if isinstance(found, Fault) else found.path

    if fault := find_fault(folder):
        yield fault
    else:
        yield from descend(folder, [])


class Child(NamedTuple):
    """A file or a folder, or a link to one."""

    path: pathlib.Path
    is_folder: bool


def list_children(folder: pathlib.Path, *, hidden: bool = False) -> list[Child | Fault]:
    """List what lies directly in a folder, in name order."""
    try:
        with os.scandir(folder) as entries:
            shown = [entry for entry in entries if hidden or not entry.name.startswith(".")]
    except OSError as error:
        is_absent = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
        fault = find_fault(folder) if is_absent else _describe_unreadable(folder, error)
        return [fault] if fault else []
    return [_classify(folder / entry.name, entry) for entry in sorted(shown, key=lambda entry: entry.name)]


def _classify(path: pathlib.Path, entry: os.DirEntry[str]) -> Child | Fault:
    if entry.is_symlink() and (fault := find_fault(path)):
        return fault
    if entry.is_dir() or entry.is_file():
        return Child(path, entry.is_dir())
    return Fault(path, "this is neither a file nor a folder", "move it away")


def glob(root: pathlib.Path, pattern: str) -> Iterator[pathlib.Path | Fault]:
    """Yield the files that match a pattern, as pathlib reads it, and each fault that may hide one."""
    parts = pathlib.PurePosixPath(pattern).parts
    fixed = next((at for at, part in enumerate(parts) if set(part) & set("*?[")), len(parts))
    start, rest = root.joinpath(*parts[:fixed]), parts[fixed:]
    if not rest:
        yield from filter(None, [find_fault(start) or (start if start.is_file() else None)])
    elif "**" in rest:
        for found in walk(start, hidden=True):
            if isinstance(found, Fault):
                yield from [found] * (not _is_hidden(found.path, start))
            elif _matches(found.relative_to(start).parts, rest):
                yield found
    else:
        for child in list_children(start, hidden=True):
            if child.path != start and not fnmatch.fnmatchcase(child.path.name, rest[0]):
                continue
            if isinstance(child, Fault):
                yield from [child] * (not _is_hidden(child.path, start))
            elif child.is_folder == (len(rest) > 1):
                yield from glob(child.path, "/".join(rest[1:]))


def _is_hidden(path: pathlib.Path, start: pathlib.Path) -> bool:
    return path.is_relative_to(start) and any(part[0] == "." for part in path.relative_to(start).parts)


def _matches(names: Sequence[str], parts: Sequence[str]) -> bool:
    if not names or not parts:
        return not names and not parts
    if parts[0] == "**":
        return any(_matches(names[skipped:], parts[1:]) for skipped in range(len(names)))
    return fnmatch.fnmatchcase(names[0], parts[0]) and _matches(names[1:], parts[1:])
