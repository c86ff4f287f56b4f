"""Read a chart from a folder, as its .helmignore says."""

import fnmatch
import glob
import pathlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ... import errors, limits
from .. import chartfile, files, layout
from . import contents

IGNORE = ".helmignore"
_Skip = Callable[[str, bool], bool]


class _Rule(NamedTuple):
    """A line of .helmignore. With a `/` it matches from the chart's top, and without one a name at any depth."""

    parts: list[str]
    anchored: bool
    only_folders: bool
    negated: bool

    def ignores(self, path: str, is_folder: bool) -> bool:
        parts = path.split("/") if self.anchored else path.split("/")[-1:]
        matches = len(parts) == len(self.parts) and all(map(fnmatch.fnmatchcase, parts, self.parts))
        # As in Helm and unlike git, `!` takes nothing back: it ignores all that does not match.
        return (matches and (is_folder or not self.only_folders)) != self.negated


def read_source(folder: pathlib.Path, origin: str) -> contents.Chart:
    """Read a chart to pass on: without the library, hidden files, and what its .helmignore names."""
    if not (folder / chartfile.NAME).is_file():
        raise errors.TalmError(f"there is no {chartfile.NAME} in {origin}", hint="name a chart's folder")
    rules = list(_read_rules(folder / IGNORE, f"{origin}/{IGNORE}"))

    def skip(path: str, is_folder: bool) -> bool:
        return f"/{path}".endswith(f"/{layout.LIBRARY}") or any(r.ignores(path, is_folder) for r in rules)

    chart = read(folder, origin, skip)
    if chartfile.NAME not in chart.files:
        hint = "unlike in git, a line with `!` ignores everything that it does not match"
        raise errors.TalmError(
            f"this ignores {chartfile.NAME}", where=errors.Location(f"{origin}/{IGNORE}"), hint=hint
        )
    return chart


def read(folder: pathlib.Path, origin: str, skip: _Skip = lambda path, is_folder: False) -> contents.Chart:
    """Read every file but the hidden ones. A folder that does not exist has none."""
    root, found, room = folder.resolve(), {}, limits.CHART_BYTES
    for name, path in _walk(root, "", origin, skip) if root.is_dir() else ():
        room -= path.stat().st_size + limits.ARCHIVE_ENTRY_BYTES
        if room < 0:
            hint = f"list what is no part of the chart in its {IGNORE}"
            where = errors.Location(f"{origin}/{name}")
            raise limits.exceeded("the chart", limits.CHART_BYTES, "bytes", where, hint=hint)
        found[name] = contents.normalise(path.read_bytes())
    return contents.Chart(origin, found)


def _walk(folder: pathlib.Path, prefix: str, origin: str, skip: _Skip) -> Iterator[tuple[str, pathlib.Path]]:
    for path in sorted(folder.iterdir()):
        name = prefix + path.name
        if path.name.startswith(".") or skip(name, path.is_dir()):
            continue
        # A link could bring in any file of this machine, or a secret under another name.
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise errors.TalmError(
                "a chart holds only plain files and folders, and no links",
                where=errors.Location(f"{origin}/{name}"),
                hint=f"put a copy in its place, or list it in {IGNORE}",
            )
        if path.is_dir():
            yield from _walk(path, f"{name}/", origin, skip)
        else:
            yield name, path


def _read_rules(path: pathlib.Path, shown: str) -> Iterator[_Rule]:
    lines = files.read(path, shown).split("\n") if path.exists() else []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if "**" in line:
            hint = "a pattern with no `/`, such as *.bak, matches at any depth"
            raise errors.TalmError("Helm has no `**`", where=errors.Location(shown, number), hint=hint)
        pattern = line.removeprefix("!").removesuffix("/")
        parts = [_respell(part) for part in pattern.removeprefix("/").split("/")]
        yield _Rule(parts, "/" in pattern, line.endswith("/"), line.startswith("!"))


def _respell(pattern: str) -> str:
    """Turn Go's `[^a]` and `\\*` into fnmatch's `[!a]` and `[*]`."""
    return re.sub(r"\\(.)|\[\^", lambda match: glob.escape(match[1]) if match[1] else "[!", pattern)
