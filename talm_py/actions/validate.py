"""`validate`: a whole project, or any config, with no network."""

import pathlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import errors
from ..compose import across_nodes, node, objects
from ..compose import workspace as workspaces
from ..fleet import dialling, endpoints
from ..gates import cluster, offline
from ..machine import disks, lint
from ..project import editor_schemas, files, learned, nodefile
from ..secrets import fields, redaction, standins
from ..talos import config as configs
from ..talos import image_names, traps, validation
from ..talos import schema as schemas


@dataclass
class Report:
    """What `validate` checked and found. `notes` never make it fail."""

    checked: list[str] = field(default_factory=list)
    failures: list[errors.Problem] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)
    notes: list[errors.Problem] = field(default_factory=list)

    def passes(self, *, strict: bool) -> bool:
        """Tell whether nothing failed. With `strict`, a warning counts as a failure."""
        return not self.failures and not (strict and self.warnings)

    def is_valid(self, *, strict: bool) -> bool:
        """Tell whether something was checked, and passed."""
        return bool(self.checked) and self.passes(strict=strict)


def config(
    path: pathlib.Path, schema: schemas.Schema, mode: str, redactor: redaction.Redactor, *, strict: bool
) -> Report:
    """Validate one whole config file, with no project."""
    report = Report(checked=[str(path)])
    try:
        loaded = configs.load(files.read(path, str(path)), str(path), schema)
    except errors.TalmError as error:
        report.failures += error.problems
        return report
    redactor.add(fields.secrets_of(loaded))
    verdict = validation.validate(loaded, mode=mode, strict=strict)
    report.failures += verdict.errors
    report.warnings += verdict.warnings
    if not verdict.errors:
        report.warnings += traps.find(loaded, in_container=mode == "container")
    if image := disks.read_install(loaded).image:
        report.warnings += image_names.warn_unpublished(image.text, image.where)
    return report


def project(workspace: workspaces.Workspace, selected: Sequence[nodefile.NodeFile]) -> Report:
    """Compose and check each selected node, against its recorded facts and against the others."""
    report = Report(notes=workspace.pin_notes())
    workspace.values()  # a fault in the values shows even before there is a node
    if not selected:
        hint = "list them in inventory.yaml, or make node files with `talm-py discover`"
        report.warnings.append(
            errors.Problem("the project has no nodes, so no config was checked", hint=hint)
        )
    claims, members = {}, []
    for file in selected:
        report.checked.append(file.file)
        if composed := _compose(workspace, file, report):
            report.warnings += (
                warning.in_file(file.file)
                for warning in composed.notes + composed.warnings + offline.find_warnings(composed)
            )
            report.notes += offline.note_older_release(composed)
            report.notes += composed.render.installer.choice.doubts
            report.failures += (each.in_file(file.file) for each in offline.find_errors(composed))
            members.append(cluster.summarise(composed))
            # A VIP that is another node's address is an error here, and not one more warning.
            claims[file.file] = tuple(c for c in lint.summarise(composed.machine) if c.what != "VIP")
    others, dialer = cluster.Cluster(workspace, members), dialling.Dialer(workspace, dialling.Options())
    for member in members:
        verdict = others.check(member, endpoints.find(dialer, member.file) if member.firewall.filters else ())
        report.failures += verdict.taken + verdict.closed
        report.warnings += verdict.warnings
    report.warnings += across_nodes.warnings(workspace, selected, claims)
    _check_manifests(workspace, report)
    report.notes += [*workspace.stand_in_notes(), *editor_schemas.find_faults(workspace.project)]
    report.notes += learned.note_outgrown(workspace.project)
    report.failures, report.warnings = (
        list(dict.fromkeys(report.failures)),
        list(dict.fromkeys(report.warnings)),
    )
    return report


def _check_manifests(workspace: workspaces.Workspace, report: Report) -> None:
    try:
        objects.load(workspace)
    except standins.NeedsSecretsError as error:
        report.warnings += error.problems
    except errors.TalmError as error:
        report.failures += error.problems


def _compose(
    workspace: workspaces.Workspace, file: nodefile.NodeFile, report: Report
) -> node.Composed | None:
    try:
        objects.check_scope(workspace, file)
        try:
            return node.from_file(workspace, file, file_lines=True)
        except node.StaleError as stale:
            report.failures += stale.problems
            return node.from_file(workspace, file, file_lines=True, allow_stale=True)
    except standins.NeedsSecretsError as error:
        report.warnings += (problem.in_file(file.file) for problem in error.problems)
    except errors.TalmError as error:
        report.failures += (problem.in_file(file.file) for problem in error.problems)
    return None
