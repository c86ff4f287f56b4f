"""Plan what `dependency update` and `build` write under charts/. Nothing is written until all has been fetched."""

import contextlib
import pathlib
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ... import errors
from ...chart import metadata
from .. import files
from . import contents, resolution, sources
from . import lock as locks


class Plan(NamedTuple):
    """The lock before and after, and the writes between. `charts` were fetched; the `own` folders are the user's."""

    before: locks.Lock
    after: locks.Lock
    charts: Mapping[str, resolution.Resolved]
    writes: list[files.Write]
    notes: list[errors.Problem]
    own: Collection[str] = ()


def plan_update(
    root: pathlib.Path,
    chart: metadata.Metadata,
    fetcher: sources.Fetcher,
    *,
    only: Collection[str] | None = None,
    force: bool = False,
) -> Plan:
    """Take the newest versions that fit. With `only`, the other charts stay if they are still what is asked for."""
    before = locks.read(root)
    needs = list(locks.list_needs(root, chart, before))
    resolver, kept = resolution.Resolver(root, fetcher, {}), dict[str, locks.Entry]()
    for need in (need for need in needs if not need.own):
        locked = before.get(need.folder)
        if only is not None and need.wanted.name not in only and locked and locked.serves(need.wanted):
            kept |= {folder: before[folder] for folder in locks.list_within(before, need.folder)}
        else:
            resolver.add(need)
    after = kept | {folder: each.entry for folder, each in resolver.found.items()}
    if not force:
        _refuse_republished(before, after)
    own = {need.folder for need in needs if need.own}
    gone = [folder for folder in before if folder not in after and folder not in own]
    new: dict[str, contents.Files] = {folder: {} for folder in gone}
    new |= {folder: each.chart.files for folder, each in resolver.found.items()}
    writes = _plan_writes(root, before, new, force=force)
    if after != before:
        writes.append(files.Write(root / locks.NAME, locks.dump(after) if after else None))
    return Plan(before, after, resolver.found, writes, resolver.notes, own)


def plan_build(
    root: pathlib.Path, chart: metadata.Metadata, fetcher: sources.Fetcher, *, force: bool = False
) -> Plan:
    """Bring back what the lock records. A chart that is there with its digest is not fetched."""
    lock = locks.read(root)
    needs = list(locks.list_needs(root, chart, lock))
    if problems := list(locks.find_out_of_step(needs, lock)):
        raise errors.ProblemsError(problems)
    states = {folder: locks.find_state(root, lock, folder) for folder in lock}
    if not force and (edited := [folder for folder, state in states.items() if state == "edited"]):
        raise errors.ProblemsError(_describe_edit(folder, lock) for folder in edited)
    resolver = resolution.Resolver(root, fetcher, lock)
    for need in needs:
        if not need.own and any(states[each] != "ok" for each in locks.list_within(lock, need.folder)):
            resolver.add(need)
    for folder, (entry, found) in resolver.found.items():
        if entry != lock.get(folder):
            what = "digest" if folder in lock and entry.version == lock[folder].version else "version"
            hint = f"restore {folder} from git, or take what is there now with `talm-py dependency update`"
            raise errors.TalmError(f"{found.origin} has another {what} than {locks.NAME} records", hint=hint)
    new = {folder: each.chart.files for folder, each in resolver.found.items()}
    return Plan(lock, lock, resolver.found, _plan_writes(root, lock, new, force=force), [])


def _refuse_republished(before: locks.Lock, after: locks.Lock) -> None:
    """A folder changes as it is worked on, but a published version must stay what it was."""
    for folder, new in after.items():
        old = before.get(folder)
        if old and sources.is_remote(new.repository) and old != new == old._replace(digest=new.digest):
            raise errors.TalmError(
                f"{new.name} {new.version} from {new.repository} has another digest than {locks.NAME} records",
                hint="it was published again with other contents; if you trust that, --force takes it",
            )


def _plan_writes(
    root: pathlib.Path, lock: locks.Lock, new: Mapping[str, contents.Files], *, force: bool
) -> list[files.Write]:
    """Make each folder hold its `new` files, and refuse to lose any that the lock does not account for."""
    writes: list[files.Write] = []
    problems = []
    for folder, wanted in new.items():
        if (root / folder).resolve() != root / folder:
            raise errors.TalmError(f"{folder} is a link, or lies behind one", hint="remove the link")
        present = locks.read_vendored(root, {*lock, *new}, folder)
        is_as_locked = folder in lock and contents.digest(present) == lock[folder].digest
        if present and present != wanted and not is_as_locked and not force:
            problems.append(_describe_edit(folder, lock))
        writes += _list_differences(root / folder, present, wanted)
    if problems:
        raise errors.ProblemsError(problems)
    return writes


def _list_differences(
    folder: pathlib.Path, old: contents.Files, new: contents.Files
) -> Iterator[files.Write]:
    yield from (files.Write(folder / path, None) for path in old if path not in new)
    yield from (files.Write(folder / path, data) for path, data in new.items() if old.get(path) != data)


def _describe_edit(folder: str, lock: locks.Lock) -> errors.Problem:
    cause = (
        f"was edited: it differs from what {locks.NAME} records"
        if folder in lock
        else f"is not in {locks.NAME}"
    )
    hint = "move your changes to the chart's source or to the project's own files; --force discards them"
    return errors.Problem(f"{folder} {cause}, and its files would be lost", hint=hint)


def write(root: pathlib.Path, writes: list[files.Write]) -> None:
    """Carry out a plan's writes, and remove the folders under charts/ that they empty."""
    files.write(writes)
    emptied = {folder for each in writes if each.text is None for folder in each.path.parents}
    for folder in sorted(emptied, reverse=True):
        if root / "charts" in folder.parents:
            with contextlib.suppress(OSError):
                folder.rmdir()
