"""The part of `diff` that is in no node's config: the manifests that have `sync: full`."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from ... import errors
from ...compose import objects, revision
from ...compose import workspace as workspaces
from ...fleet import dialling, kubernetes
from ...kube import model
from ...secrets import standins
from .. import manifests
from ..manifests import changes as object_changes


@dataclass
class Report:
    """What `manifests sync` would do. `gaps` say what was not compared, and `failures` why nothing was."""

    changes: list[object_changes.Change] = field(default_factory=list)
    gaps: list[errors.Problem] = field(default_factory=list)
    failures: list[errors.Problem] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return not (self.gaps or self.failures)

    @property
    def summary(self) -> str:
        """A sentence, or nothing if all was compared and is the same."""
        if self.changes:
            return f"Manifests: {object_changes.summarise(self.changes)}."
        return "" if self.is_complete else "Manifests: not compared in full."


def against(then: workspaces.Workspace | None, now: workspaces.Workspace, ref: str) -> Report:
    """Compare the objects with those of a revision. `then` is None if that has no project."""
    with _reporting() as report:
        new = objects.load(now)
        with revision.label_errors(ref):
            old = {each.identity.key: each for each in objects.load(then)} if then else {}
        for each in new:
            before = old.pop(each.identity.key, None)
            if fields := object_changes.compare(before.body if before else None, each.body, now.redactor):
                action = object_changes.Action.UPDATE if before else object_changes.Action.CREATE
                report.changes.append(object_changes.Change(action, each.identity, each.where, fields))
        plain = [each.identity for each in objects.list_plain(now)] if old else []
        report.changes += (
            object_changes.release(each.identity)
            if any(map(each.identity.may_be, plain))
            else object_changes.Change(object_changes.Action.PRUNE, each.identity)
            for each in old.values()
        )
    return report


def live(dialer: dialling.Dialer) -> Report:
    """Compare the objects with the cluster's. A project with no such entry dials nothing."""
    with _reporting() as report:
        if objects.has_entries(dialer.workspace):
            plan = manifests.plan(dialer.workspace, kubernetes.Access(dialer))
            report.changes, report.failures, report.warnings = plan.steps, plan.refusals, plan.warnings
    return report


@contextlib.contextmanager
def _reporting() -> Iterator[Report]:
    report = Report()
    try:
        yield report
    except standins.NeedsSecretsError as error:
        report.gaps += error.problems
    except model.SilenceError as error:
        message = f"the manifests with `sync: full` were not compared: {error}"
        report.gaps.append(errors.Problem(message, hint=error.problems[0].hint))
    except errors.TalmError as error:
        report.failures += error.problems
