"""`disks`: each disk of a node with its role, from the recorded facts."""

from dataclasses import dataclass, field

from .. import errors
from ..compose import node
from ..compose import workspace as workspaces
from ..discovery import disk_roles
from ..fleet import selection
from ..machine import disks as disk_model
from ..project import nodefile

_ROLES = {
    "UserVolumeConfig": disk_roles.USER_VOLUME,
    "RawVolumeConfig": disk_roles.STORAGE,
    "SwapVolumeConfig": "swap",
    "RAIDArrayConfig": "raid",
    "LVMVolumeGroupConfig": "volumeGroup",
}


@dataclass(frozen=True, kw_only=True)
class Use:
    """A role of a disk. `origin` is values, automatic, installed, or selector if a patch or a template wrote it."""

    role: str
    name: str = ""
    origin: str
    selector: str = ""
    where: errors.Location | None = None


@dataclass(frozen=True)
class Report:
    """One node's disks with their uses, or the error that kept them from being worked out."""

    file: str
    disks: list[tuple[disk_model.Disk, list[Use]]] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)
    error: errors.TalmError | None = None


def run(workspace: workspaces.Workspace, chosen: selection.Selection) -> list[Report]:
    """Report the roles that the values and patches give now, even before a node file is rendered again."""
    reports = []
    for file in chosen.files:
        try:
            reports.append(_report(workspace, file))
        except errors.TalmError as error:
            reports.append(Report(file.file, error=error))
    return reports


def _report(workspace: workspaces.Workspace, file: nodefile.NodeFile) -> Report:
    if workspace.facts.load(file.name) is None:
        hint = f"record them with `talm-py template -f {file.file} -I`"
        raise errors.TalmError("no facts are recorded for this node", where=file.where, hint=hint)
    composed = node.from_file(workspace, file, allow_stale=True, check_level=node.CheckLevel.NONE)
    rendering, warnings = composed.render, []
    if file.digest and node.is_stale(rendering):
        message = "the node file is out of date; this shows what the values give now"
        warnings.append(
            errors.Problem(message, file.where, f"run `talm-py template -f {file.file} -I --offline`")
        )
        stack = node.stack_layers(rendering, file.with_generated(rendering.text))
        composed = node.check_stack(rendering, stack, [], node.CheckLevel.NONE)
    seen = rendering.known.profile
    assert seen is not None
    with node.point_at_templates(rendering):
        found = composed.machine.disk_selectors
    for selector in found:
        if not selector.matches or (len(selector.matches) > 1 and not selector.takes_all):
            message = f"{selector.owner} matches {len(selector.matches) or 'none'} of the node's disks"
            warnings.append(errors.Problem(message, rendering.location(selector.where)))
    rows = [(disk, _uses(disk, found, composed, seen.system_disk)) for disk in seen.disks]
    return Report(file.file, rows, rendering.notes + warnings)


def _uses(
    disk: disk_model.Disk, found: list[disk_model.Selector], composed: node.Composed, installed_on: str
) -> list[Use]:
    facts = composed.render.node
    entry = next((each.entry for each in facts.disk_roles if each.disk == disk), None)
    uses = []
    for selector in found:
        if disk not in (selector.matches[:1] if selector.installs else selector.matches):
            continue
        role, name = _role(selector)
        where, origin = composed.render.location(selector.where), "selector"
        if entry and (entry.role, entry.settings.text("name")) == (role, name):
            where, origin = entry.settings.where, "values"
        elif selector.installs and disk.path == installed_on:
            origin = "installed"
        elif selector.installs and _is_picked(composed):
            origin = "automatic"
        uses.append(Use(role=role, name=name, origin=origin, selector=selector.text, where=where))
    if disk.path == installed_on and all(use.role != disk_roles.SYSTEM for use in uses):
        uses.insert(0, Use(role=disk_roles.SYSTEM, origin="installed"))
    if entry and entry.role == disk_roles.UNUSED:
        uses.append(Use(role=entry.role, origin="values", where=entry.settings.where))
    return uses


def _is_picked(composed: node.Composed) -> bool:
    """Whether the install disk is still the one that the chart picked."""
    choice, picked = composed.machine.install.choice, composed.render.node.install_target
    from_chart = choice is not None and choice.source.layer == nodefile.CHART_LAYER
    return bool(choice and from_chart and choice.data() == (picked.selector or picked.disk))


def _role(selector: disk_model.Selector) -> tuple[str, str]:
    kind, name = selector.document
    if selector.installs:
        return disk_roles.SYSTEM, ""
    if kind == "VolumeConfig":
        return (disk_roles.EPHEMERAL, "") if name == "EPHEMERAL" else ("systemVolume", name)
    return _ROLES.get(kind, "machineDisk"), name
