"""Chart.lock, and how a project differs from it."""

import pathlib
import re
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from ... import errors
from ...chart import metadata, versions
from ...yamltree import nodes, reader, writer
from .. import chartfile, files, layout
from . import contents, folders

NAME = "Chart.lock"
_HEADER = "# The charts under charts/, as `talm-py dependency update` unpacked them. Commit this file.\n"
_FOLDER = re.compile(r"(/charts/(?!talm(/|$))[A-Za-z0-9][\w-]*)+", re.ASCII | re.IGNORECASE)


class Entry(NamedTuple):
    """One unpacked chart. Its `digest` leaves out the charts inside it, which have entries of their own."""

    name: str
    folder: str
    repository: str
    version: str
    digest: str

    def serves(self, wanted: metadata.Dependency) -> bool:
        """Tell whether this is still what Chart.yaml asks for."""
        return self.repository == wanted.repository and versions.fits(self.version, wanted.version)


Lock = Mapping[str, Entry]


class Need(NamedTuple):
    """A chart that the project asks for, itself or through a chart of its own. An `own` one is the user's folder."""

    wanted: metadata.Dependency
    folder: str
    own: bool


def read(root: pathlib.Path) -> Lock:
    """Read the entries by their folders. Those that Helm wrote name no folder, and do not count."""
    hint = f"restore {NAME} from git; after a merge conflict take either side, and run `talm-py dependency update`"
    try:
        tree = reader.load_map(files.read(root / NAME, NAME) if (root / NAME).exists() else "", NAME)
    except errors.TalmError as error:
        raise errors.ProblemsError(each._replace(hint=hint) for each in error.problems) from None
    listed, found = tree.find("dependencies"), {}
    for each in listed.items if isinstance(listed, nodes.Seq) else ():
        if isinstance(each, nodes.Map) and each.text("folder"):
            entry = Entry(*map(each.text, Entry._fields))
            if not _FOLDER.fullmatch(f"/{entry.folder}") or not entry.digest:
                raise errors.TalmError("this entry is damaged", where=each.where, hint=hint)
            found[entry.folder] = entry
    return found


def dump(lock: Lock) -> str:
    """Write the lock's text, which Helm can read too. It holds no time, so it changes only with the charts."""
    return _HEADER + writer.dump_data({"dependencies": [lock[folder]._asdict() for folder in sorted(lock)]})


def list_within(lock: Lock, folder: str) -> list[str]:
    """List the locked folders that are this one, or lie in it."""
    return [each for each in lock if f"{each}/".startswith(f"{folder}/")]


def read_vendored(root: pathlib.Path, lock: Container[str], folder: str) -> contents.Files:
    """Read what a folder holds now, without the locked charts inside it."""
    return folders.read(root / folder, folder, lambda path, _: f"{folder}/{path}" in lock).files


def find_state(root: pathlib.Path, lock: Lock, folder: str) -> str:
    """Tell whether a locked chart is `ok`, `missing` or `edited`."""
    present = read_vendored(root, lock, folder)
    return "missing" if not present else "ok" if contents.digest(present) == lock[folder].digest else "edited"


def list_needs(root: pathlib.Path, chart: metadata.Metadata, lock: Lock, prefix: str = "") -> Iterator[Need]:
    """List what a project asks for, each folder once, and what its own charts ask for in turn."""
    for wanted in {each.name: each for each in chart.wanted}.values():
        folder = f"{prefix}charts/{wanted.name}"
        own = _is_own(root, wanted, prefix, folder, lock.get(folder))
        yield Need(wanted, folder, own)
        if own and not (root / folder).is_symlink():
            file = f"{folder}/{chartfile.NAME}"
            inner = metadata.read(reader.load_map(files.read(root / file, file), file))
            yield from list_needs(root, inner, lock, f"{folder}/")


def _is_own(
    root: pathlib.Path, wanted: metadata.Dependency, prefix: str, folder: str, locked: Entry | None
) -> bool:
    if not (root / folder / chartfile.NAME).is_file():
        return False
    if not wanted.repository:
        # Dropping the `repository` of a fetched chart is the way to adopt it.
        return locked is None or bool(locked.repository)
    source = root / prefix / wanted.repository.removeprefix("file://")
    return source.resolve() == (root / folder).resolve() or bool(prefix and locked is None)


def find_out_of_step(needs: list[Need], lock: Lock) -> Iterator[errors.Problem]:
    """List where the lock is not what Chart.yaml asks for."""
    hint = "run `talm-py dependency update`"
    for wanted, folder, _ in (need for need in needs if not need.own):
        if folder not in lock:
            yield errors.Problem(f"`{wanted.name}` is not in {NAME}", wanted.where, hint)
        elif not lock[folder].serves(wanted):
            entry = lock[folder]
            message = f"{NAME} has {wanted.name} {entry.version} from {entry.repository or 'talm-py'}"
            yield errors.Problem(f"{message}, which is not what this asks for", wanted.where, hint)
    for folder in list_unused(needs, lock):
        message = f"{folder} is locked, and Chart.yaml no longer asks to fetch it"
        yield errors.Problem(message, errors.Location(NAME), hint)


def list_unused(needs: list[Need], lock: Lock) -> list[str]:
    """List the locked folders that nothing asks to fetch."""
    used = {each for need in needs if not need.own for each in list_within(lock, need.folder)}
    return [folder for folder in lock if folder not in used]


def drift(project: layout.Project) -> list[errors.Problem]:
    """List the unpacked charts that differ from the lock, and where the lock differs from Chart.yaml."""
    root = project.root
    try:
        lock = read(root)
        needs = list(list_needs(root, project.chart.metadata, lock))
        edited = [folder for folder in lock if find_state(root, lock, folder) == "edited"]
    except errors.TalmError as error:
        # A render reports the faults of a Chart.yaml, and as errors.
        return [
            each for each in error.problems if not (each.where and each.where.file.endswith(chartfile.NAME))
        ]
    # So it does for a chart that is not there at all.
    needs = [need for need in needs if need.folder in lock or (root / need.folder).exists()]
    hint = "make the change in its source or in your own files; `talm-py dependency build --force` undoes it"
    problems = [errors.Problem(f"{folder} differs from what {NAME} records", hint=hint) for folder in edited]
    return problems + list(find_out_of_step(needs, lock))
