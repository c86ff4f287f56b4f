"""`status` and the live `diff`: what each node runs, and how that differs from the project."""

import contextlib
import dataclasses
import pathlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import errors
from ..api import client, failures, model, wire
from ..api import target as targets
from ..compose import node as composition
from ..compose import workspace as workspaces
from ..fleet import asking, certificates, dialling, health, membership, selection, software, watch
from .diff import comparison, gaps

MAINTENANCE = "maintenance"


@dataclass(kw_only=True)
class Status:
    """One node's state. `stage` is None if it did not answer, and `unmet` says why it is not ready.

    `denied` is the node's refusal to show its config to our role, in which case nothing was compared. Nor was
    it if the node is `skipped`, as unreachable.
    """

    report: comparison.Report
    stage: str | None = None
    ready: bool | None = None
    unmet: list[str] = field(default_factory=list)
    denied: errors.TalmError | None = None
    skipped: bool = False


class Cluster(NamedTuple):
    """etcd's members that no node file has, or None if that is not known; and the certificates that end soon."""

    strays: list[model.EtcdMember] | None
    expiring: list[certificates.Expiry]
    warnings: list[errors.Problem]


@dataclass(kw_only=True)
class _Answer:
    version: str | None
    status: dict[str, object]
    running: software.Software | None = None
    active: str | None = field(default=None, repr=False)
    stored: str | None = field(default=None, repr=False)
    denied: errors.TalmError | None = None


def run(
    dialer: dialling.Dialer,
    chosen: selection.Selection,
    *,
    allow_stale: bool,
    drift_optional: bool = False,
    wait: float = 0.0,
) -> list[Status]:
    """Ask the chosen nodes what they run, and compare it with the project. A node's failure is in its report.

    With `drift_optional`, a role that may not read the config is no failure. Each node has `wait` seconds to come up.
    """
    workspace = dialer.workspace
    # What every node needs is one error, not one for each.
    workspace.kubernetes_version  # noqa: B018
    dialer.require_credentials()
    without_address = [
        file for file in chosen.files if file.modeline and not (file.modeline.nodes or dialer.options.nodes)
    ]
    named = [file for file in chosen.files if file not in without_address]
    subjects = selection.list_nodes(dialer, named) if named else []
    if strangers := [subject.address for subject in subjects if subject.file is None]:
        hint = "among several files --nodes only picks; to compare one file with another address, pass it with -f"
        raise errors.TalmError(f"no selected node file names {', '.join(strangers)}", hint=hint)

    async def question(subject: selection.Node) -> _Answer:
        target = dialer.target(subject.address, subject.file)
        if wait:
            await _wait_until_up(target, wait, skip_unreachable=dialer.options.skip_unreachable)
        answer = await _read(target)
        if answer.denied and not drift_optional:
            raise answer.denied
        return answer

    answers = asking.ask_all(subjects, question, skip_unreachable=dialer.options.skip_unreachable)
    statuses = [
        _status(workspace, subject, answer, chosen.side_patches, allow_stale)
        for subject, answer in zip(subjects, answers, strict=True)
    ]
    for file in without_address:
        statuses.append(Status(report=comparison.Report(file=file.file)))
        hint = 'add nodes=["ADDRESS"] to its modeline'
        statuses[-1].report.fail(errors.TalmError("no node is named", where=file.where, hint=hint))
    return statuses


async def _wait_until_up(target: targets.Target, seconds: float, *, skip_unreachable: bool) -> None:
    async def probe(node: client.Node) -> str:
        if target.maintenance:
            await node.version()
            return ""
        state = await health.read(node)
        return "" if state.up else f"its stage is `{state.stage}`"

    try:
        await watch.wait_until([target], probe, seconds)
    except watch.GaveUpError:
        if skip_unreachable:
            await _read(target)  # its error tells a silent node from one that turns us away
        raise


async def _read(target: targets.Target) -> _Answer:
    try:
        async with client.connect(target) as node:
            if target.maintenance:
                return _Answer(version=await node.version(), status={"stage": MAINTENANCE})
            running = await software.read(node)
            status = await node.get(*wire.MACHINE_STATUS)
            answer = _Answer(
                version=running.version or None,
                running=running,
                status=status.spec if status and isinstance(status.spec, dict) else {},
            )
            try:
                answer.active = await node.machine_config()
                answer.stored = await node.machine_config("persistent")
            except failures.StatusError as error:
                if not error.lacks_role:
                    raise
                answer.denied = error
            return answer
    except failures.ConnectError as error:
        if target.maintenance or error.cause is not failures.Cause.NODE_IN_MAINTENANCE:
            raise
    # A cluster that is being built has nodes of both kinds. Only the version is asked for.
    return await _read(dataclasses.replace(target, credentials=None, endpoints=()))


def _judge_software(
    report: comparison.Report, running: software.Software, composed: composition.Composed
) -> None:
    report.upgrade = software.judge_config(running, composed)
    with contextlib.suppress(errors.TalmError):  # a config with no installer can still be compared
        report.image = composed.installer.image


def _status(
    workspace: workspaces.Workspace,
    subject: selection.Node,
    answer: _Answer | errors.TalmError,
    side_patches: Sequence[pathlib.Path],
    allow_stale: bool,
) -> Status:
    assert subject.file is not None
    report = comparison.Report(file=subject.file.file, address=subject.address)
    if isinstance(answer, asking.SkippedError):
        report.state = comparison.State.SKIPPED
        report.warnings += (each.in_file(report.file) for each in answer.problems)
        return Status(report=report, skipped=True)
    if isinstance(answer, errors.TalmError):
        report.fail(answer)
        return Status(report=report)
    report.version = answer.version
    try:
        if answer.denied:
            report.state = comparison.State.SKIPPED
            report.warnings.append(
                errors.Problem("drift is not shown, as only os:admin may read a node's config")
            )
        elif answer.active is None:
            report.state = comparison.State.UNCONFIGURED
        else:
            composed = composition.from_file(
                workspace,
                subject.file,
                side_patches,
                allow_stale=allow_stale,
                check_level=composition.CheckLevel.NONE,
            )
            report.warnings += composed.notes
            report.leave_out(gaps.find_unrendered(composed) if allow_stale else ())
            if answer.running:
                _judge_software(report, answer.running, composed)
            comparer = comparison.Comparer(report, workspace)
            comparer.compare(answer.active, composed.text)
            if answer.stored and comparer.findings(answer.active, answer.stored):
                report.staged = comparer.findings(answer.stored, composed.text)
    except errors.TalmError as error:
        report.fail(error)
    readiness = answer.status.get("status")
    readiness = readiness if isinstance(readiness, dict) else {}
    unmet = [each for each in readiness.get("unmetConditions") or [] if isinstance(each, dict)]
    stage = str(answer.status.get("stage") or "unknown")
    return Status(
        report=report,
        stage=stage,
        ready=stage in health.CHECKED_STAGES and bool(readiness.get("ready")),
        denied=answer.denied,
        unmet=[workspace.redactor.redact(f"{each.get('name')}: {each.get('reason')}") for each in unmet],
    )


def inspect_cluster(
    dialer: dialling.Dialer, chosen: selection.Selection, statuses: Sequence[Status]
) -> Cluster:
    """Find what belongs to no one node. Only the control planes that have just answered are asked about etcd."""
    if dialer.options.insecure:
        return Cluster(None, [], [])
    planes = {file.file: file for file in chosen.files if selection.is_controlplane(file)}
    asked = [
        selection.Node(planes[each.report.file].name, each.report.address, planes[each.report.file])
        for each in statuses
        if each.report.file in planes and each.report.address and each.stage in health.CHECKED_STAGES
    ]
    try:
        strays = membership.list_strays(dialer, asked)
        warnings = list(map(membership.warn_of_stray, strays or ()))
    except errors.TalmError as error:
        strays, warnings = None, list(error.problems)
    expiring = certificates.list_expiring(dialer)
    return Cluster(strays, expiring, warnings + [each.warning for each in expiring])
