"""`upgrade`: a new Talos image for each node in turn, with a watch for rollbacks."""

import contextlib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .. import errors
from ..api import client
from ..compose import images
from ..compose import node as composition
from ..fleet import dialling, health, live, quorum, results, rollout, selection, survey, watch
from ..fleet import guard as guards
from ..fleet import ui as uis
from ..gates import model as gates
from ..gates import versions
from ..machine import facts
from ..machine import model as machines
from ..talos import compatibility, contract, installer

_Result = results.Result
_Member = survey.Member
_EXTENSIONS = facts.Kind("ExtensionStatuses.runtime.talos.dev", "runtime")
# Listed among the extensions, though Talos adds them itself.
_SCHEMATIC, _MODULE_INDEX = "schematic", "modules.dep"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `upgrade`. Times are in seconds, and what is None comes from upgradeOptions in Chart.yaml."""

    image: str = ""  # empty: the one that each node file's config installs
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


def run(
    dialer: dialling.Dialer, chosen: selection.Selection, options: Options, ui: uis.UI
) -> list[results.Row]:
    """Upgrade the chosen nodes in turn, skipping those that are current, and return what happened to each."""
    members = survey.list_members(dialer, chosen.files, options.skipped, wait=options.wait)
    timing = watch.Timing(wait=options.timeout, settle=options.settle_time)
    upgrade = _Upgrade(dialer, members, options, guards.Guard(timing=timing, skipped=options.skipped, ui=ui))
    survey.inspect_members(dialer, members, upgrade.check)
    survey.enforce_gates(members, ui)
    turns = [upgrade.turn(member) for member in survey.order_for_reboot(members)]
    return rollout.run(turns, ui, parallel=options.parallel)


class _Upgrade:
    def __init__(
        self, dialer: dialling.Dialer, chosen: Sequence[_Member], options: Options, guard: guards.Guard
    ) -> None:
        """Work out each node's image. Dials nothing."""
        self._dialer, self._options, self._guard = dialer, options, guard
        self._stage = self._switch("stage", options.stage)
        self._force = self._switch("force", options.force)
        self._preserve = self._switch("preserve", options.preserve)
        self._images = {member.row.address: self._image(member) for member in chosen}

    def _switch(self, name: str, given: bool | None) -> bool:
        return self._dialer.workspace.project.chart.flag(f"upgradeOptions.{name}") if given is None else given

    def _image(self, member: _Member) -> images.Installer:
        if image := self._options.image:
            return images.Installer(image, installer.release_of(image), None)
        assert member.file is not None
        composed = composition.from_file(
            self._dialer.workspace, member.file, allow_stale=self._options.allow_stale
        )
        return composed.installer

    async def check(self, member: _Member, node: client.Node) -> None:
        """Run the version gates on a node, or mark it as unchanged if it runs the image already."""
        wanted, findings, running = self._images[member.row.address], member.findings, member.live.version
        findings.warnings += wanted.notes
        extensions = await _read_extensions(node)
        if (
            wanted.version
            and not self._options.reinstall
            and not _describe_shortfall(wanted, running, extensions)
        ):
            member.row.record(_Result.UNCHANGED, f"already runs {running}")
            return
        if wanted.version:
            findings.refuse(
                gates.Gate.VERSION,
                versions.check_talos_step(running, wanted.version, self._dialer.workspace.contract),
            )
            if not self._options.image:
                findings.refuse(gates.Gate.VERSION, versions.check_not_older(running, wanted.version))
            problems = compatibility.kubernetes_problems(member.config, contract.parse(wanted.version))
            hint = "move Kubernetes first, with `talm-py upgrade-k8s`"
            findings.refuse(
                gates.Gate.KUBERNETES, [errors.Problem(each.message, hint=hint) for each in problems]
            )
        else:
            message = (
                "the image's tag names no Talos release, so neither the step nor a rollback can be checked"
            )
            findings.warnings.append(errors.Problem(message))
        findings.warnings += _warn_of_dropped(wanted, extensions)
        if (
            self._options.image
            and (written := machines.resolve(member.config).install.image)
            and written.text != wanted.image
        ):
            message = "--image is not recorded, so a later upgrade or install may use another image"
            findings.warnings.append(errors.Problem(message, hint="set `image` or `schematic` in the values"))

    def turn(self, member: _Member) -> rollout.Turn:
        changes = member.row.result is not _Result.UNCHANGED
        work = functools.partial(self._upgrade if changes else self._check_unchanged, member)
        return rollout.Turn(member.row, member.config.is_controlplane, work, changes)

    async def _check_unchanged(self, member: _Member) -> None:
        if not self._options.dry_run:
            await self._guard.require_health(member.target, member.row)

    async def _upgrade(self, member: _Member) -> None:
        options, guard, row = self._options, self._guard, member.row
        wanted, old = self._images[row.address], member.live.version
        step = f"{old} to {wanted.version or wanted.image}"
        async with client.connect(member.target) as node:
            before = await guard.check_before(node, row, quorum.Absence.CERTAIN)
            if options.dry_run:
                row.record(_Result.CHECKED, f"would go from {old} to {wanted.image}")
                return
            guard.say(row, f"upgrading from {old} to {wanted.image}")
            call = node.upgrade(
                wanted.image,
                stage=self._stage,
                force=self._force,
                # Newer releases always keep the data, and some take this flag for `force`.
                preserve=self._preserve and not contract.parse(old).upgrade_keeps_data,
                powercycle=options.powercycle,
                timeout=min(client.UPGRADE_TIMEOUT, guard.timing.wait),
            )
            if await guard.send_once(row, "the upgrade", call) and not options.wait:
                row.record(_Result.STARTED, step)
                return
        await guard.wait_for_reboot([member.target], row, before)
        await watch.wait_until([member.target], functools.partial(_probe_booted, before), guard.timing.wait)
        await self._check_for_rollback(member, wanted)
        row.record(_Result.UPGRADED, step)
        await guard.wait_for_health(member.target, row, before)
        if options.verify and wanted.version and not before.health.ready:
            guard.say(
                row,
                f"watching for a rollback until it is ready, for at most {watch.format_seconds(options.window)}",
            )
            with contextlib.suppress(watch.GaveUpError):
                await watch.wait_until([member.target], _probe_ready, options.window)
        await self._check_for_rollback(member, wanted)

    async def _check_for_rollback(self, member: _Member, wanted: images.Installer) -> None:
        if not (self._options.verify and wanted.version):
            return
        shortfall = ""

        async def look(node: client.Node) -> str:
            nonlocal shortfall
            shortfall = _describe_shortfall(
                wanted, await node.version() or "", await _read_extensions(node), installed=True
            )
            return ""

        try:
            await watch.wait_until([member.target], look, self._guard.timing.wait)
        except watch.GaveUpError as error:
            # A node that rolls back goes silent first, so `upgraded` may no longer be true.
            member.row.record(
                _Result.UNKNOWN, f"it rebooted, and its version could not be checked: {error.reason}"
            )
            raise
        if shortfall:
            member.row.record(_Result.ROLLED_BACK, shortfall)
            hint = "the new image did not install or boot; the node's console says why"
            raise errors.TalmError(f"the upgrade was rolled back: {shortfall}", hint=hint)


async def _probe_booted(before: guards.Before, node: client.Node) -> str:
    """Wait out a staged upgrade, which first boots the old release and installs from there."""
    state = await health.read(node)
    joined = state.stage == "running" or (state.up and before.health.awaits_etcd)
    return "" if joined else f"its stage is `{state.stage}`"


async def _probe_ready(node: client.Node) -> str:
    return "" if (await health.read(node)).ready else "it is not ready"


async def _read_extensions(node: client.Node) -> dict[str, str]:
    """Return the version of each of the node's extensions, by name."""
    listed = await live.list_if_known(node, _EXTENSIONS)
    found = (item.spec.get("metadata") or {} for item in listed if isinstance(item.spec, dict))
    return {str(each["name"]): str(each.get("version") or "") for each in found if each.get("name")}


def _describe_shortfall(
    wanted: images.Installer, running: str, extensions: dict[str, str], *, installed: bool = False
) -> str:
    """Say how the node differs from the image; empty if it runs it."""
    if running != wanted.version:
        return f"the node runs {running}, not {wanted.version}"
    schematic = re.search(r"/([0-9a-f]{64})[:@]", wanted.image)
    if schematic and _SCHEMATIC in extensions:
        return "" if extensions[_SCHEMATIC] == schematic[1] else "the node runs another schematic"
    lacks = not installed and _short_names(wanted) - extensions.keys()
    return "the node lacks extensions of the image" if lacks else ""


def _short_names(wanted: images.Installer) -> set[str]:
    return {name.rpartition("/")[2] for name in wanted.extensions or ()}


def _warn_of_dropped(wanted: images.Installer, extensions: dict[str, str]) -> list[errors.Problem]:
    at_risk = sorted(extensions.keys() - {_SCHEMATIC, _MODULE_INDEX} - _short_names(wanted))
    if not at_risk or (extensions.get(_SCHEMATIC) and f"/{extensions[_SCHEMATIC]}:" in wanted.image):
        return []
    verb = "may drop" if wanted.extensions is None else "would drop"
    message = f"the new image {verb} extensions that the node runs: {', '.join(at_risk)}"
    return [errors.Problem(message, hint="list those to keep under `schematic.extensions` in the values")]
