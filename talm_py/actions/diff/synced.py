"""The part of `diff` that is in no node's config: the manifests that have `sync: full`."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from ... import errors
from ...compose import objects, revision
from ...compose import workspace as workspaces
from ...secrets import standins
from ..manifests import changes as object_changes


@dataclass
class Report:
    """What `manifests sync` would do. `gaps` say what was not compared, and `failures` why nothing was."""

    changes: list[object_changes.Change] = field(default_factory=list)
    gaps: list[errors.Problem] = field(default_factory=list)
    failures: list[errors.Problem] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """A sentence, or nothing if all was compared and is the same."""
        if self.changes:
            return f"Manifests: {object_changes.summarise(self.changes)}."
        return "Manifests: not compared in full." if self.gaps or self.failures else ""


def against(then: workspaces.Workspace | None, now: workspaces.Workspace, ref: str) -> Report:
    """Compare the objects with those of a revision. `then` is None if that has no project."""
    with _reporting() as report:
        new = {each.identity: each for each in objects.load(now)}
        with revision.label_errors(ref):
            old = {each.identity: each.body for each in objects.load(then)} if then else {}
        for identity, each in new.items():
            if fields := object_changes.compare(old.get(identity), each.body, now.redactor):
                action = object_changes.Action.UPDATE if identity in old else object_changes.Action.CREATE
                report.changes.append(object_changes.Change(action, identity, each.where, fields))
        left = [identity for identity in old if identity not in new]
        plain = {each.identity for each in objects.list_plain(now)} if left else set()
        report.changes += (
            object_changes.release(each)
            if each in plain
            else object_changes.Change(object_changes.Action.PRUNE, each)
            for each in left
        )
    return report


@contextlib.contextmanager
def _reporting() -> Iterator[Report]:
    report = Report()
    try:
        yield report
    except standins.NeedsSecretsError as error:
        report.gaps += error.problems
    except errors.TalmError as error:
        report.failures += error.problems
