"""`upgrade`: a new Talos image for each node in turn, with a watch for rollbacks."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .. import errors
from ..api import client, failures, model
from ..compose import images
from ..compose import node as composition
from ..fleet import (
    dialling,
    draining,
    health,
    quorum,
    results,
    rollout,
    selection,
    sequences,
    software,
    survey,
    watch,
)
from ..fleet import guard as guards
from ..fleet import ui as uis
from ..gates import installer as installer_gate
from ..gates import model as gates
from ..gates import versions
from ..machine import model as machines
from ..secrets import fields
from ..talos import compatibility, contract
from ..talos import config as configs

_Result = results.Result
_Member = survey.Member


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `upgrade`. Times are in seconds, and what is None comes from upgradeOptions in Chart.yaml."""

    image: str = ""  # empty: the one that each node file's config installs
    release: str = ""  # go to this release of that image, as a stop on the way
    stage: bool | None = None
    force: bool | None = None
    preserve: bool | None = None
    powercycle: bool = False
    reinstall: bool = False
    wait: bool = True
    timeout: float = 1800.0
    settle_time: float = 10.0
    verify: bool = True  # check for a rollback
    window: float = 90.0  # for a node that is not ready, as only a ready one drops its way back
    parallel: int = 1
    dry_run: bool = False
    allow_stale: bool = False
    skipped: frozenset[gates.Gate] = frozenset()
    drain: draining.Options = draining.DEFAULT


def run(
    dialer: dialling.Dialer, chosen: selection.Selection, options: Options, ui: uis.UI
) -> list[results.Row]:
    """Upgrade the chosen nodes in turn, skipping those that are current, and return what happened to each."""
    members = survey.list_members(dialer, chosen.files, options.skipped, wait=options.wait)
    timing = watch.Timing(wait=options.timeout, settle=options.settle_time)
    upgrade = _Upgrade(dialer, members, options, guards.Guard(timing=timing, skipped=options.skipped, ui=ui))
    members, absent = survey.inspect_members(dialer, members, upgrade.check)
    survey.refuse_containers(members, "upgraded")
    survey.enforce_gates(members, ui, absent)
    upgrade.guard = replace(upgrade.guard, absent=absent)
    drainer = draining.for_rollout(dialer, options.drain, upgrade.guard, members, wait=options.wait)
    if not options.dry_run:
        drainer.lift_cordons([member for member in members if member.row.result is _Result.UNCHANGED])
    turns = [upgrade.turn(member, drainer) for member in survey.order_for_reboot(members)]
    return rollout.run(turns, ui, parallel=options.parallel, absent=absent)


class _Upgrade:
    def __init__(
        self, dialer: dialling.Dialer, chosen: Sequence[_Member], options: Options, guard: guards.Guard
    ) -> None:
        """Work out each node's image. Dials nothing."""
        self._dialer, self._options, self.guard = dialer, options, guard
        self._stage = self._switch("stage", options.stage)
        self._force = self._switch("force", options.force)
        self._preserve = self._switch("preserve", options.preserve)
        self._images = {member.row.address: self._image(member) for member in chosen}
        self._stepwise: set[str] = set()  # the nodes that are upgraded through LifecycleService

    def _switch(self, name: str, given: bool | None) -> bool:
        return self._dialer.workspace.project.chart.flag(f"upgradeOptions.{name}") if given is None else given

    def _image(self, member: _Member) -> images.Installer:
        if image := self._options.image:
            return images.read_name(image)
        assert member.file is not None
        composed = composition.from_file(
            self._dialer.workspace, member.file, allow_stale=self._options.allow_stale
        )
        return composed.installer.at(self._options.release) if self._options.release else composed.installer

    async def check(self, member: _Member, node: client.Node) -> None:
        """Run the version gates on a node, or mark it as unchanged if it runs the image already."""
        wanted, findings, running = self._images[member.row.address], member.findings, member.live.version
        findings.warnings += wanted.notes
        config = await self._read_config(node)
        found = await software.read(node)
        if not self._options.reinstall and software.runs_image(found, wanted):
            member.row.record(_Result.UNCHANGED, f"already runs {running}")
            return
        if contract.parse(running).has_lifecycle_service:
            if reason := self._explain_old_call(config):
                findings.notes.append(f"Talos's older upgrade call is used, as only that one {reason}")
            else:
                self._stepwise.add(member.row.address)
        if wanted.version:
            findings.refuse(
                gates.Gate.VERSION,
                versions.check_talos_step(running, wanted.version, self._dialer.workspace.contract),
            )
            if not self._options.image:
                findings.refuse(gates.Gate.VERSION, versions.check_not_older(running, wanted.version))
            problems = compatibility.kubernetes_problems(config, contract.parse(wanted.version))
            hint = "move Kubernetes first, with `talm-py upgrade-k8s`"
            findings.refuse(
                gates.Gate.KUBERNETES, [errors.Problem(each.message, hint=hint) for each in problems]
            )
        else:
            message = (
                "the image's tag names no Talos release, so neither the step nor a rollback can be checked"
            )
            findings.warnings.append(errors.Problem(message))
        installer_gate.check_upgrade(wanted, member.live, config, findings)
        findings.warnings += software.warn_of_dropped(found, wanted)
        if (
            self._options.image
            and (written := machines.resolve(config).install.image)
            and written.text != wanted.image
        ):
            message = "--image is not recorded, so a later upgrade or install may use another image"
            findings.warnings.append(errors.Problem(message, hint="set `image` or `schematic` in the values"))

    def _explain_old_call(self, config: configs.Config) -> str:
        """Say what this upgrade needs that LifecycleService lacks; empty if nothing."""
        if config.legacy.scalars("machine", "install", "extraKernelArgs"):
            return "gives machine.install.extraKernelArgs to the installer"
        if self._stage:
            return "can stage an upgrade"
        return "" if self._options.wait else "goes on without us"

    async def _read_config(self, node: client.Node) -> configs.Config:
        config = configs.load_leniently(
            await node.machine_config() or "", f"the config of {node.target.node}"
        )
        self._dialer.workspace.redactor.add(fields.secrets_of(config))
        return config

    def turn(self, member: _Member, drainer: draining.Drainer) -> rollout.Turn:
        if member.row.result is _Result.UNCHANGED:
            work = functools.partial(self._check_unchanged, member)
            return rollout.Turn(member.row, member.controlplane, work, changes=False)
        return rollout.Turn(
            member.row, member.controlplane, functools.partial(self._upgrade, member, drainer)
        )

    async def _check_unchanged(self, member: _Member) -> None:
        if not self._options.dry_run:
            await self.guard.require_health(member.target, member.row)

    async def _check_before(self, member: _Member) -> guards.Before:
        async with client.connect(member.target) as node:
            before = await self.guard.check_before(node, member.row, quorum.Absence.CERTAIN)
        if member.row.address in self._stepwise and member.controlplane and not self._force:
            await quorum.check_for_upgrade(member.target, before.health)
        return before

    async def _upgrade(self, member: _Member, drainer: draining.Drainer) -> None:
        guard, row = self.guard, member.row
        wanted, old = self._images[row.address], member.live.version
        if self._options.dry_run:
            await self._check_before(member)
            row.record(_Result.CHECKED, f"would go from {old} to {wanted.image}")
            return
        pulled = ""
        if row.address in self._stepwise:
            # Before the drain, so that an image that cannot be had moves no workload.
            guard.say(row, f"pulling {wanted.image}")
            async with client.connect(member.target) as node:
                pulled = await node.pull_installer(wanted.image, timeout=self._patience)
        async with drainer.drained(member, functools.partial(self._check_before, member)) as before:
            guard.say(row, f"upgrading from {old} to {wanted.image}")
            if pulled:
                await self._install(member, pulled)
                await self._reboot(member, before)
                await self._follow_boot(member, before, installed=True)
            elif outcome := await self._run_old_call(member, before):
                # A staged upgrade installs out of our sight.
                await self._follow_boot(member, before, installed=outcome.finished and not self._stage)

    @property
    def _patience(self) -> float:
        return min(client.UPGRADE_TIMEOUT, self.guard.timing.wait)

    async def _install(self, member: _Member, pulled: str) -> None:
        """Have LifecycleService write the new release, which the node starts at its next boot."""
        row, old = member.row, member.live.version
        self.guard.say(row, "running the installer")
        row.record(
            _Result.UNKNOWN, "the installer was not seen to end; the next boot may start the new release"
        )
        try:
            async with client.connect(member.target) as node:
                code, last_words = await node.install_upgrade(pulled, timeout=self._patience)
        except failures.ApiError as error:
            refused = isinstance(error, failures.StatusError) and error.code is not failures.Code.INTERNAL
            if refused or not error.sent:
                row.record(_Result.UNTOUCHED)
            raise
        if code:
            reason = f"the installer ended with exit code {code}" + (f": {last_words}" if last_words else "")
            row.record(_Result.FAILED, f"{reason}; it still runs {old}")
            raise errors.TalmError(
                f"the upgrade failed: {reason}", hint="`talm-py dmesg` has the installer's output"
            )
        row.record(_Result.STAGED, "the new release is installed, and starts at the next boot")

    async def _reboot(self, member: _Member, before: guards.Before) -> None:
        async def start(node: client.Node) -> str:
            return await node.reboot(powercycle=self._options.powercycle)

        outcome = await sequences.run(
            "reboot", start, member.target, member.row, before, self.guard, wait=True
        )
        if outcome and outcome.failure is model.Failure.FATAL:
            member.row.warn(f"it did not shut down cleanly: {outcome.reason}")

    async def _run_old_call(self, member: _Member, before: guards.Before) -> sequences.Outcome | None:
        """Have the node pull, install and reboot by itself. Returns None if it is not to be waited for."""
        row, wanted, old = member.row, self._images[member.row.address], member.live.version
        name, start = "stageUpgrade" if self._stage else "upgrade", functools.partial(self._start, member)
        outcome = await sequences.run(
            name, start, member.target, row, before, self.guard, wait=self._options.wait
        )
        if outcome is None:
            row.record(_Result.STARTED, f"{old} to {wanted.version or wanted.image}")
        elif outcome.failure:
            row.record(_Result.FAILED, f"{outcome.reason}; it reboots into {old}")
            hint = "the node's console says more; run this again when it is back"
            raise errors.TalmError(f"the upgrade failed: {outcome.reason}", hint=hint)
        return outcome

    async def _follow_boot(self, member: _Member, before: guards.Before, *, installed: bool) -> None:
        """Wait until the node is back and healthy, and raise if it has rolled back."""
        options, guard, row = self._options, self.guard, member.row
        wanted, old = self._images[row.address], member.live.version
        await guard.wait_for_reboot([member.target], row, before)
        await watch.wait_until([member.target], functools.partial(_probe_booted, before), guard.timing.wait)
        running = await self._check_for_rollback(member, installed=installed)
        row.record(_Result.UPGRADED, f"{old} to {running if wanted.version else wanted.image}")
        if (promised := software.promised_version(wanted)) not in ("", running):
            row.warn(f"the image's tag says {promised}, and the node calls its Talos {running}")
        await guard.wait_for_health(member.target, row, before)
        if options.verify and not before.health.ready:
            guard.say(
                row,
                f"watching for a rollback until it is ready, for at most {watch.format_seconds(options.window)}",
            )
            with contextlib.suppress(watch.GaveUpError):
                await watch.wait_until([member.target], _probe_ready, options.window)
        await self._check_for_rollback(member, installed=installed, booted=running)

    async def _start(self, member: _Member, node: client.Node) -> str:
        try:
            return await node.upgrade(
                self._images[member.row.address].image,
                stage=self._stage,
                force=self._force,
                # Newer releases always keep the data, and some take this flag for `force`.
                preserve=self._preserve and not contract.parse(member.live.version).upgrade_keeps_data,
                powercycle=self._options.powercycle,
                timeout=self._patience,
            )
        except failures.StatusError as error:
            if "etcd" not in error.raw and "upgrade mutex" not in error.raw:
                raise
            hint = "this is the node's own check of etcd; to upgrade a member that is sick, --force skips it"
            raise failures.StatusError(error.node, "Upgrade", error.code, error.raw, hint=hint) from None

    async def _check_for_rollback(self, member: _Member, *, installed: bool, booted: str = "") -> str:
        """Return the version that the node runs, and raise if it has rolled back.

        `installed` says that the installer was seen to end well, and `booted` is what an earlier look found.
        """
        wanted, old = self._images[member.row.address], member.live.version
        if not self._options.verify:
            return software.promised_version(wanted)
        running = software.Software("", {})

        async def look(node: client.Node) -> str:
            nonlocal running
            running = await software.read(node)
            return ""

        try:
            await watch.wait_until([member.target], look, self.guard.timing.wait)
        except watch.GaveUpError as error:
            # A node that rolls back goes silent first, so `upgraded` may no longer be true.
            member.row.record(
                _Result.UNKNOWN, f"it rebooted, and its version could not be checked: {error.reason}"
            )
            raise
        shortfall = software.describe_rollback(running, wanted, old, installed=installed)
        if booted not in ("", running.version):
            shortfall = f"the node runs {running.version}, not {booted}"
        if shortfall:
            member.row.record(_Result.ROLLED_BACK, shortfall)
            hint = "the new image did not install or boot; the node's console says why"
            raise errors.TalmError(f"the upgrade was rolled back: {shortfall}", hint=hint)
        return running.version


async def _probe_booted(before: guards.Before, node: client.Node) -> str:
    """Wait out a staged upgrade, which first boots the old release and installs from there."""
    state = await health.read(node)
    joined = state.stage == "running" or (state.up and before.health.awaits_etcd)
    return "" if joined else f"its stage is `{state.stage}`"


async def _probe_ready(node: client.Node) -> str:
    return "" if (await health.read(node)).ready else "it is not ready"
