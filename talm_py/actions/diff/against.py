"""`diff --against REF`: what the working tree changes for each node, with no network."""

import pathlib
from collections.abc import Sequence

from ... import errors
from ...compose import node, revision
from ...compose import workspace as workspaces
from ...fleet import selection
from ...project import layout
from ...project import nodefile as nodefiles
from ...secrets import standins
from . import comparison


def run(
    now: workspaces.Workspace, chosen: selection.Selection, ref: str, *, allow_stale: bool
) -> tuple[list[comparison.Report], list[errors.Problem]]:
    """Compare each chosen node's config with the one at `ref`. Return the reports, and notes on the project.

    A node goes by its name, wherever its file lies.
    """
    present, paths = now.project.node_files(), chosen.paths
    with revision.check_out(now, ref) as then:
        if then is None:
            added = [comparison.Report(file=file.file, state=comparison.State.ADDED) for file in chosen.files]
            return added, [errors.Problem(f"{ref} has no project in this folder, so every node is new")]
        earlier = {path.stem: path for path in then.project.node_files()}
        reports = []
        for file in chosen.files:
            report = comparison.Report(file=file.file)
            same_place = then.project.root / file.file
            before = same_place if same_place.is_file() else earlier.get(file.name)
            try:
                _compare(report, now, file, chosen.side_patches, then, before, ref, allow_stale)
            except standins.NeedsSecretsError as error:
                report.state = comparison.State.SKIPPED
                report.warnings += error.problems
            except errors.TalmError as error:
                report.fail(error)
            reports.append(report)
        folders = [path.resolve() for path in paths if path.is_dir()] if paths else [now.project.root]
        gone = (
            then.project.name_of(earlier[name]) for name in earlier.keys() - {each.stem for each in present}
        )
        reports += (
            comparison.Report(file=name, state=comparison.State.REMOVED)
            for name in sorted(gone)
            if any((now.project.root / name).is_relative_to(folder) for folder in folders)
        )
        return reports, _notes(then, now, ref)


def _compare(
    report: comparison.Report,
    now: workspaces.Workspace,
    file: nodefiles.NodeFile,
    side_patches: Sequence[pathlib.Path],
    then: workspaces.Workspace,
    before: pathlib.Path | None,
    ref: str,
    allow_stale: bool,
) -> None:
    new = node.from_file(now, file, side_patches, allow_stale=allow_stale, check_level=node.CheckLevel.NONE)
    report.warnings += new.notes
    facts = now.facts.load(file.name)
    report.version = (facts.version or None) if facts else None
    if before is None:
        report.state = comparison.State.ADDED
        return
    with revision.label_errors(ref):
        # History cannot be rendered again, and its node file is what was reviewed.
        old = node.from_file(then, then.node_file(before), allow_stale=True, check_level=node.CheckLevel.NONE)
    comparison.Comparer(report, then, now).compare(old.config.dump(), new.config.dump())


def _notes(then: workspaces.Workspace, now: workspaces.Workspace, ref: str) -> list[errors.Problem]:
    notes = []
    for key in ("talosVersion", "kubernetesVersion"):
        old, new = (side.project.chart.text(f"templateOptions.{key}") or "unset" for side in (then, now))
        if old != new:
            notes.append(errors.Problem(f"the pin {key} moves from {old} to {new}"))
    now.vault.stood_in |= then.vault.stood_in
    twins = [layout.twin(side.project.secrets) for side in (then, now)]
    sealed = [twin.read_bytes() if twin.is_file() else None for twin in twins]
    if now.vault.key is None and sealed[0] != sealed[1]:
        message = f"{now.project.name_of(twins[1])} differs from {ref}, and without the key this diff may not show how"
        notes.append(errors.Problem(message, hint=f"review it where {layout.KEY} is at hand"))
    return notes + now.stand_in_notes()
