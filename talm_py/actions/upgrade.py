"""`upgrade`: a new Talos image for each node in turn, with a watch for rollbacks."""

import asyncio
import contextlib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .. import errors
from ..api import client, failures
from ..compose import images
from ..compose import node as composition
from ..fleet import dialling, health, quorum, sequence, watch
from ..fleet import guard as guards
from ..gates import model as gates
from ..gates import versions
from ..talos import compatibility, contract, installer
from . import lifecycle

_Result = sequence.Result
_Member = lifecycle.Member
_EXTENSIONS = ("ExtensionStatuses.runtime.talos.dev", "runtime")
# Listed among the extensions, though Talos adds them itself.
_SCHEMATIC, _MODULE_INDEX = "schematic", "modules.dep"


@dataclass(frozen=True, kw_only=True)
class Options:
    """`window` is how long a node that is not ready is watched, as only a ready one drops its way back."""

    image: str = ""
    stage: bool = False
    force: bool = False
    preserve: bool = False
    powercycle: bool = False
    reinstall: bool = False
    wait: bool = True
    verify: bool = True
    window: float = 90.0
    parallel: int = 1
    dry_run: bool = False
    allow_stale: bool = False


class Upgrade:
    def __init__(
        self, dialer: dialling.Dialer, chosen: Sequence[_Member], options: Options, guard: guards.Guard
    ) -> None:
        """Dials nothing."""
        self._dialer, self._options, self._guard = dialer, options, guard
        self._images = {member.row.address: self._image(member) for member in chosen}

    def _image(self, member: _Member) -> images.Installer:
        if image := self._options.image:
            return images.Installer(image, installer.release_of(image), None)
        assert member.file is not None
        composed = composition.from_file(
            self._dialer.workspace, member.file, allow_stale=self._options.allow_stale
        )
        return images.installer(composed)

    async def gate(self, member: _Member, node: client.Node) -> None:
        wanted, findings, running = self._images[member.row.address], member.findings, member.live.version
        findings.warnings += wanted.notes
        extensions = await _extensions(node)
        if wanted.version and not self._options.reinstall and not _shortfall(wanted, running, extensions):
            member.row.record(_Result.UNCHANGED, f"already runs {running}")
            return
        if wanted.version:
            findings.refuse(
                gates.Gate.VERSION,
                versions.talos_step(running, wanted.version, self._dialer.workspace.contract),
            )
            if not self._options.image:
                findings.refuse(gates.Gate.VERSION, versions.going_back(running, wanted.version))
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
        findings.warnings += _dropped(wanted, extensions)
        if (
            self._options.image
            and (written := images.written_image(member.config))
            and written.text != wanted.image
        ):
            message = "--image is not recorded, so a later upgrade or install may use another image"
            findings.warnings.append(errors.Problem(message, hint="set `image` or `schematic` in the values"))

    def run(self, chosen: Sequence[_Member]) -> None:
        turns = []
        for member in chosen:
            changes = member.row.result is not _Result.UNCHANGED
            work = functools.partial(self._one if changes else self._pass, member)
            turns.append(lifecycle.Turn(member.row, member.config.is_controlplane, work, changes))
        asyncio.run(lifecycle.roll(turns, self._options.parallel))

    async def _pass(self, member: _Member) -> None:
        if not self._options.dry_run:
            await self._guard.still_well(member.target, member.row)

    async def _one(self, member: _Member) -> None:
        options, guard, row = self._options, self._guard, member.row
        wanted, old = self._images[row.address], member.live.version
        step = f"{old} to {wanted.version or wanted.image}"
        async with client.connect(member.target) as node:
            before = await guard.before(node, row, quorum.Absence.CERTAIN)
            if options.dry_run:
                row.record(_Result.CHECKED, f"would go from {old} to {wanted.image}")
                return
            guard.say(row, f"upgrading from {old} to {wanted.image}")
            call = node.upgrade(
                wanted.image,
                stage=options.stage,
                force=options.force,
                # Newer releases always keep the data, and some take this flag for `force`.
                preserve=options.preserve and not contract.parse(old).upgrade_keeps_data,
                powercycle=options.powercycle,
                timeout=min(client.UPGRADE_TIMEOUT, guard.timing.wait),
            )
            if await guard.request(row, "the upgrade", call) and not options.wait:
                row.record(_Result.STARTED, step)
                return
        await guard.rebooted([member.target], row, before)
        await watch.until([member.target], functools.partial(_booted, before), guard.timing.wait)
        await self._verify(member, wanted)
        row.record(_Result.UPGRADED, step)
        await guard.healthy(member.target, row, before)
        if options.verify and wanted.version and not before.health.ready:
            guard.say(
                row, f"watching for a rollback until it is ready, for at most {watch.spelled(options.window)}"
            )
            with contextlib.suppress(watch.GaveUpError):
                await watch.until([member.target], _ready, options.window)
        await self._verify(member, wanted)

    async def _verify(self, member: _Member, wanted: images.Installer) -> None:
        if not (self._options.verify and wanted.version):
            return
        shortfall = ""

        async def look(node: client.Node) -> str:
            nonlocal shortfall
            shortfall = _shortfall(
                wanted, await node.version() or "", await _extensions(node), installed=True
            )
            return ""

        await watch.until([member.target], look, self._guard.timing.wait)
        if shortfall:
            member.row.record(_Result.ROLLED_BACK, shortfall)
            hint = "the new image did not install or boot; the node's console says why"
            raise errors.TalmError(f"the upgrade was rolled back: {shortfall}", hint=hint)


async def _booted(before: guards.Before, node: client.Node) -> str:
    """A staged upgrade first boots the old release, and installs from there."""
    state = await health.read(node)
    joined = state.stage == "running" or (state.up and before.health.awaits_etcd)
    return "" if joined else f"its stage is `{state.stage}`"


async def _ready(node: client.Node) -> str:
    return "" if (await health.read(node)).ready else "it is not ready"


async def _extensions(node: client.Node) -> dict[str, str]:
    """Their versions, by name."""
    try:
        listed = await node.list(*_EXTENSIONS)
    except failures.StatusError as error:
        if error.code is not failures.Code.PERMISSION_DENIED:
            raise
        return {}
    found = (item.spec.get("metadata") or {} for item in listed if isinstance(item.spec, dict))
    return {str(each["name"]): str(each.get("version") or "") for each in found if each.get("name")}


def _shortfall(
    wanted: images.Installer, running: str, extensions: dict[str, str], *, installed: bool = False
) -> str:
    """How the node differs from the image; nothing if it runs it."""
    if running != wanted.version:
        return f"the node runs {running}, not {wanted.version}"
    schematic = re.search(r"/([0-9a-f]{64})[:@]", wanted.image)
    if schematic and _SCHEMATIC in extensions:
        return "" if extensions[_SCHEMATIC] == schematic[1] else "the node runs another schematic"
    lacks = not installed and _short_names(wanted) - extensions.keys()
    return "the node lacks extensions of the image" if lacks else ""


def _short_names(wanted: images.Installer) -> set[str]:
    return {name.rpartition("/")[2] for name in wanted.extensions or ()}


def _dropped(wanted: images.Installer, extensions: dict[str, str]) -> list[errors.Problem]:
    at_risk = sorted(extensions.keys() - {_SCHEMATIC, _MODULE_INDEX} - _short_names(wanted))
    if not at_risk or (extensions.get(_SCHEMATIC) and f"/{extensions[_SCHEMATIC]}:" in wanted.image):
        return []
    verb = "may drop" if wanted.extensions is None else "would drop"
    message = f"the new image {verb} extensions that the node runs: {', '.join(at_risk)}"
    return [errors.Problem(message, hint="list those to keep under `schematic.extensions` in the values")]
