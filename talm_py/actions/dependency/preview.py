"""What new charts change on a project's nodes. Both sides are rendered in copies, so the project stays as it is."""

import contextlib
import functools
import os
import pathlib
import shutil
from typing import Any

from ... import limits
from ...compose import workspace as workspaces
from ...project import chartfile, files, layout, scratch
from ...project.packages import lock as locks
from ...project.packages import vendoring
from ...secrets import redaction
from ...yamltree import edit
from ..diff import fresh

_EMPTY = "not-yet-fetched"


def run(
    project: layout.Project, plan: vendoring.Plan, chart_text: str, redactor: redaction.Redactor
) -> fresh.Effect:
    """Compare the project with the charts that it has, and with those of the plan and this Chart.yaml."""
    if not (project.node_files() or (project.root / "inventory.yaml").exists()):
        return fresh.Effect([], [], [])
    with scratch.open_folder() as folder:
        before, after = (_copy(project, folder / side) for side in ("before", "after"))
        moved = [each._replace(path=after / each.path.relative_to(project.root)) for each in plan.writes]
        empty = files.Write(before / "charts" / _EMPTY / chartfile.NAME, f"name: {_EMPTY}\n")
        as_locked = files.Write(before / chartfile.NAME, _ask_for_present(project, plan, chart_text))
        for path in (before / "charts", *(each.path for each in (*moved, as_locked))):
            if path.is_symlink():
                path.unlink()  # it would lead a write out of the copy
        files.write([*moved, empty, as_locked], durable=False)

        def open_copy(root: pathlib.Path) -> workspaces.Workspace:
            return workspaces.Workspace(layout.load(root), workspaces.Options(stand_ins=True), redactor)

        return fresh.run(functools.cache(lambda: open_copy(before)), open_copy(after))


def _copy(project: layout.Project, top: pathlib.Path) -> pathlib.Path:
    """Copy the project to the same path under `top`, among links to its neighbours, where value files may lie."""
    root = project.root
    copy = top / root.relative_to(root.anchor)
    secret = {*project.plain_secret_files, root / layout.KEY}

    def place(source: str, target: str) -> None:
        path = pathlib.Path(source)
        is_plain = path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= limits.FILE_BYTES
        if is_plain and path not in secret:
            shutil.copyfile(source, target)
        else:
            pathlib.Path(target).symlink_to(source)

    def list_hidden_folders(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name.startswith(".") and pathlib.Path(folder, name).is_dir()]

    shutil.copytree(root, copy, symlinks=True, ignore=list_hidden_folders, copy_function=place)
    (copy / layout.LOCAL).symlink_to(root / layout.LOCAL)
    for original, copied in zip(root.parents, copy.parents, strict=False):
        with contextlib.suppress(PermissionError):
            for path in original.iterdir():
                if not os.path.lexists(copied / path.name):
                    (copied / path.name).symlink_to(path)
    return copy


def _ask_for_present(project: layout.Project, plan: vendoring.Plan, chart_text: str) -> str:
    """Rewrite Chart.yaml to take charts/ as it is now, which its ranges and its new entries may be ahead of."""
    chart, listed = chartfile.parse(chart_text), {each.key for each in project.chart.metadata.dependencies}
    base = chart.metadata.extends
    inherited = (
        {plan.before[each].name for each in locks.list_within(plan.before, f"charts/{base.name}")}
        if base
        else set()
    )
    entries: list[dict[str, Any]] = []
    for each in chart.metadata.dependencies:
        if each.key in listed and (project.root / "charts" / each.name / chartfile.NAME).is_file():
            entries.append(
                {"name": each.name, "alias": each.key, "condition": each.condition, "sets": [*each.sets]}
            )
        elif each.key not in inherited:
            # An empty add-on holds the key, as the project may already have values under it.
            entries.append({"name": _EMPTY, "alias": each.key})
    data = chart.tree.data() | {"dependencies": entries, "extends": base and {"name": base.name}}
    return edit.set_data(chart_text, chartfile.NAME, data)
