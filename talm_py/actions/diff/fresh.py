"""Compare two versions of a project by fresh renders from the recorded facts, whatever its node files hold."""

from collections.abc import Callable
from typing import NamedTuple

from ... import errors
from ...compose import keyless, node, refresh
from ...compose import workspace as workspaces
from ...project import nodefile
from ...secrets import standins
from . import comparison


class Effect(NamedTuple):
    """A report on each node, the node files that are `stale` in the newer version, and notes on the project."""

    reports: list[comparison.Report]
    stale: list[str]
    notes: list[errors.Problem]


def run(open_then: Callable[[], workspaces.Workspace], now: workspaces.Workspace) -> Effect:
    """Compare every node. The two versions have the same node files, inventory and facts.

    The older one may not even open, as when its base chart has not been fetched yet.
    """
    effect = Effect([], [], [])
    try:
        paths = now.node_paths()
    except errors.TalmError as error:
        return effect._replace(notes=list(error.problems))
    for path in paths:
        report = comparison.Report(file=now.project.name_of(path))
        try:
            file = now.node_file(path)
            if not now.as_declared(file).modeline or now.has_left(file):
                continue
            if _compare(report, open_then, now, file):
                effect.stale.append(report.file)
        except standins.NeedsSecretsError as error:
            report.leave_out(error.problems)
        except errors.TalmError as error:
            report.fail(error)
        effect.reports.append(report)
    return effect


def _compare(
    report: comparison.Report,
    open_then: Callable[[], workspaces.Workspace],
    now: workspaces.Workspace,
    file: nodefile.NodeFile,
) -> bool:
    """Fill the report, and tell whether the node's file is out of date."""
    if not (file.name in now.inventory or now.facts.load(file.name)):
        hint = "record them with `talm-py template -I`"
        report.leave_out(
            [errors.Problem("no facts are recorded, so it cannot be rendered", file.where, hint)]
        )
        return False
    rendered, new = _render(now, file, node.CheckLevel.DRAFT)
    report.version = (new.render.facts.version or None) if new.render.facts else None
    try:
        then = open_then()
        _, old = _render(then, file, node.CheckLevel.NONE)
    except errors.TalmError as error:
        message = f"there is nothing to compare with, as the old charts do not render: {error.problems[0]}"
        report.leave_out([errors.Problem(message)])
    else:
        comparison.Comparer(report, then, now).compare(old.config.dump(), new.config.dump())
        known = {each.message for each in (*old.render.notes, *old.warnings)}
        report.warnings += (each for each in (*new.render.notes, *new.warnings) if each.message not in known)
    return rendered.text() != file.text() and not keyless.only_masks_more(file, rendered)


def _render(
    side: workspaces.Workspace, file: nodefile.NodeFile, level: node.CheckLevel
) -> tuple[nodefile.NodeFile, node.Composed]:
    modeline = side.as_declared(file).modeline
    assert modeline is not None
    begun = refresh.Refresh(side, file, modeline, None, recorded=side.facts.load(file.name))
    result = begun.run(nodefile.EditPolicy.DISCARD, level)
    if result.mixed:
        raise errors.ProblemsError(result.mixed)
    # With no config, a stand-in did not fit. Composing once more raises the error that says which.
    composed = result.composed or node.check_stack(
        result.render, node.stack_layers(result.render, result.file), [], level
    )
    return result.file, composed
