"""`dependency add`, `update`, `build` and `list`: the charts under charts/, and Chart.lock.

`preview` finds what new charts change on the project's nodes.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ... import errors
from ...chart import metadata
from ...project import chartfile, editor_schemas, files, layout
from ...project.packages import lock as locks
from ...project.packages import sources, vendoring
from ...secrets import redaction
from ...yamltree import edit

if TYPE_CHECKING:
    from ..diff import fresh


class Options(NamedTuple):
    """The flags of `add`, `update` and `build`."""

    force: bool = False
    dry_run: bool = False
    plain_http: bool = False


class Result(NamedTuple):
    """What was fetched, and what it changes on the nodes. `effect` is None if no file changes."""

    plan: vendoring.Plan
    effect: "fresh.Effect | None"


class Row(NamedTuple):
    """One chart of `dependency list`. `wanted` is the range, and `version` what is locked."""

    name: str
    folder: str
    wanted: str
    version: str
    repository: str
    status: str


def add(
    project: layout.Project, wanted: metadata.Dependency, options: Options, redactor: redaction.Redactor
) -> Result:
    """List an add-on in Chart.yaml and fetch it. The other charts keep their versions."""
    path = project.root / chartfile.NAME
    address = sources.spell_address(wanted.repository, project.root)
    sources.check_address(address)
    given = wanted._replace(repository=address)._asdict() | {"sets": list(wanted.sets)}
    entry = {key: value for key, value in given.items() if value and key != "where"}
    with files.locked(project.root):
        text = files.read(path, chartfile.NAME, verbatim=True)
        old = chartfile.parse(text)
        if taken := next((each for each in old.metadata.dependencies if each.key == wanted.key), None):
            hint = "edit that entry and run `talm-py dependency update`, or take it once more with --alias"
            raise errors.TalmError(f"`{wanted.key}` is already listed", where=taken.where, hint=hint)
        listed = [*(old.tree.get("dependencies") or []), entry]
        text = edit.set_data(text, chartfile.NAME, old.tree.data() | {"dependencies": listed})
        try:
            chart = chartfile.parse(text).metadata
            if len(chart.dependencies) == len(old.metadata.dependencies):
                raise _refuse_base(wanted)
            plan = _plan(project, chart, (), options)
        except errors.TalmError as error:
            # The entry's line is in no file yet.
            error.problems = tuple(_drop_place(each, old.metadata) for each in error.problems)
            raise
        fetched = plan.charts.get(f"charts/{wanted.name}")
        if fetched and (
            fetched.chart.metadata.extends or "templates/controlplane.yaml" in fetched.chart.files
        ):
            raise _refuse_base(wanted)
        return _finish(
            project, plan._replace(writes=[*plan.writes, files.Write(path, text)]), text, options, redactor
        )


def _refuse_base(wanted: metadata.Dependency) -> errors.TalmError:
    hint = "name a base chart under `extends` in Chart.yaml; `init` vendors the library"
    return errors.TalmError(f"`{wanted.name}` is not an add-on", hint=hint)


def _drop_place(problem: errors.Problem, old: metadata.Metadata) -> errors.Problem:
    is_new = problem.where and problem.where.file == chartfile.NAME
    return (
        problem._replace(where=None)
        if is_new and all(e.where != problem.where for e in old.wanted)
        else problem
    )


def update(
    project: layout.Project, names: Sequence[str], options: Options, redactor: redaction.Redactor
) -> Result:
    """Take the newest version that fits of each chart, or of those `names`."""
    chart = project.chart.metadata
    listed = [each.name for each in chart.wanted]
    if unknown := [name for name in names if name not in listed]:
        hint = f"it lists {', '.join(listed)}" if listed else "add one with `talm-py dependency add NAME`"
        raise errors.TalmError(f"{chartfile.NAME} lists no `{unknown[0]}`", hint=hint)
    with files.locked(project.root):
        plan = _plan(project, chart, names or None, options)
        return _finish(project, plan, files.read(project.root / chartfile.NAME), options, redactor)


def _plan(
    project: layout.Project, chart: metadata.Metadata, only: Sequence[str] | None, options: Options
) -> vendoring.Plan:
    fetcher = sources.Fetcher(plain_http=options.plain_http)
    return vendoring.plan_update(project.root, chart, fetcher, only=only, force=options.force)


def _finish(
    project: layout.Project,
    plan: vendoring.Plan,
    chart_text: str,
    options: Options,
    redactor: redaction.Redactor,
) -> Result:
    if not plan.writes:
        return Result(plan, None)
    from . import preview  # `list` and `build` render nothing

    effect = preview.run(project, plan, chart_text, redactor)
    if not options.dry_run:
        vendoring.write(project.root, plan.writes)
        editor_schemas.refresh(project.root)
    return Result(plan, effect)


def build(project: layout.Project, options: Options) -> vendoring.Plan:
    """Check charts/ against the lock, and fetch what is missing at its locked version and digest."""
    with files.locked(project.root):
        fetcher = sources.Fetcher(plain_http=options.plain_http)
        plan = vendoring.plan_build(project.root, project.chart.metadata, fetcher, force=options.force)
        vendoring.write(project.root, plan.writes)
        editor_schemas.refresh(project.root)
    return plan


def list_charts(project: layout.Project) -> list[Row]:
    """Describe each chart that is asked for or locked. Nothing is fetched."""
    root, lock = project.root, locks.read(project.root)
    needs = list(locks.list_needs(root, project.chart.metadata, lock))
    rows = {
        folder: Row(
            entry.name, folder, "", entry.version, entry.repository, locks.find_state(root, lock, folder)
        )
        for folder, entry in lock.items()
    }
    for folder in locks.list_unused(needs, lock):
        rows[folder] = rows[folder]._replace(status="not listed")
    for wanted, folder, own in needs:
        if own or folder not in lock:
            rows[folder] = Row(wanted.name, folder, "", "", wanted.repository, "own" if own else "not locked")
        elif not lock[folder].serves(wanted):
            rows[folder] = rows[folder]._replace(status="out of step")
        rows[folder] = rows[folder]._replace(wanted=wanted.version)
    return [rows[folder] for folder in sorted(rows)]
