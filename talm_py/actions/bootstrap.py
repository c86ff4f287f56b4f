"""`bootstrap`: start etcd, once. A node does not notice that another has, and two would split the cluster."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass

from .. import errors
from ..api import client, failures
from ..compose import node as composition
from ..fleet import asking, dialling, health, live, results, selection, survey, watch
from ..fleet import ui as uis
from ..gates import model as gates
from ..machine import facts
from ..project import nodefile

_Cause = failures.Cause
_UNATTENDED_INSTALL = facts.Kind("UnattendedInstallStatuses.runtime.talos.dev", "runtime")
# A node that has taken its first config still looks unconfigured for a moment.
_LEAVING_MAINTENANCE = 5.0


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `bootstrap`. `timeout` is how many seconds the installs may take, and then etcd."""

    timeout: float = 600.0
    skipped: frozenset[gates.Gate] = frozenset()


def run(dialer: dialling.Dialer, chosen: selection.Selection, options: Options, ui: uis.UI) -> results.Row:
    """Start etcd on the first chosen control plane, and return its row.

    It first waits until every control plane is installed and up, and raises if any has etcd's data.
    """
    named = survey.list_members(dialer, chosen.files, options.skipped)
    if len(named) > 1:
        wanted = _control_planes(dialer, chosen.files)
        named = [member for member in named if member.file in wanted] or named
    first, others = named[0], named[1:] + _list_peers(dialer, named, options)
    _Survey(dialer, first, others, options, ui).run()
    survey.enforce_gates([first, *others], ui)
    asking.ask_one(first, functools.partial(_start_etcd, seconds=options.timeout))
    first.row.record(results.Result.STARTED, "etcd is bootstrapped")
    return first.row


def _control_planes(dialer: dialling.Dialer, files: Sequence[nodefile.NodeFile]) -> list[nodefile.NodeFile]:
    """Tell control planes by their whole config, as a patch can set the type and none may be missed."""
    return [
        file
        for file in files
        if composition.from_file(
            dialer.workspace, file, allow_stale=True, check_level=composition.CheckLevel.NONE
        ).config.is_controlplane
    ]


def _list_peers(
    dialer: dialling.Dialer, named: Sequence[survey.Member], options: Options
) -> list[survey.Member]:
    """List the project's other control planes, each at the address in its modeline."""
    workspace = dialer.workspace
    taken = {member.file.file for member in named if member.file}
    files = (workspace.node_file(path) for path in workspace.project.node_files())
    others = _control_planes(
        dialer, [f for f in files if f.file not in taken and f.modeline and f.modeline.nodes]
    )
    return survey.list_members(dialer.with_options(nodes=()), others, options.skipped) if others else []


class _NotYetError(errors.TalmError):
    """A node is on its way up, and cannot tell yet whether it has etcd's data."""


class _Survey:
    """Looks at all control planes again and again, until one look finds them all without data, or refuses one."""

    def __init__(
        self,
        dialer: dialling.Dialer,
        first: survey.Member,
        peers: Sequence[survey.Member],
        options: Options,
        ui: uis.UI,
    ) -> None:
        self._dialer, self._first, self._members = dialer, first, [first, *peers]
        self._options, self._ui = options, ui
        self._start = time.monotonic()
        self._odd_since: dict[str, float] = {}  # when each began to answer in a way that should not last
        self._told: set[str] = set()

    def run(self) -> None:
        """Leave what the last look found in each member's findings."""
        while True:
            for member in self._members:
                member.findings = gates.Findings(self._options.skipped)
            answers = asking.ask_all(self._members, self._look)
            waiting = []
            for member, answer in zip(self._members, answers, strict=True):
                if answer and self._may_pass(member, answer):
                    waiting.append((member, answer))
                elif answer:
                    self._refuse(member, answer)
            if not waiting or any(member.findings.refusals for member in self._members):
                return
            elapsed = time.monotonic() - self._start
            for member, error in waiting:
                if elapsed < self._options.timeout:
                    self._tell(member, error)
                else:
                    self._refuse(
                        member,
                        watch.GaveUpError(
                            member.target.node, elapsed, _reason(member, error), answered=False
                        ),
                    )
            if elapsed >= self._options.timeout:
                return
            time.sleep(watch.choose_pause(elapsed, self._options.timeout))

    async def _look(self, member: survey.Member) -> None:
        is_first = member is self._first
        try:
            async with client.connect(watch.shorten_deadline(member.target, self._options.timeout)) as node:
                has_data = await _look_for_data(node)
                if is_first:
                    await survey.read_member(self._dialer, member, node)
        except failures.ConnectError as error:
            if is_first or not error.is_outside_cluster:
                raise
            if error.cause is _Cause.UNTRUSTED_BY_ENDPOINT:
                member.findings.warnings.append(
                    errors.Problem(f"taken to have no etcd: {_reason(member, error)}")
                )
            return
        if is_first and not member.controlplane:
            raise errors.TalmError("it is a worker", hint="bootstrap one of the control planes")
        if is_first and has_data:
            raise errors.TalmError("it already has etcd", hint="a cluster is bootstrapped only once")
        if has_data:
            hint = "the other control planes join it by themselves"
            member.findings.refuse(gates.Gate.ETCD, [errors.Problem("it already has etcd", hint=hint)])

    def _may_pass(self, member: survey.Member, error: errors.TalmError) -> bool:
        """Tell whether an error is one that a node gives while it installs or boots, and is worth waiting out."""
        if member is not self._first and gates.Gate.ETCD in self._options.skipped:
            return False
        if isinstance(error, failures.ConnectError) and error.cause is not _Cause.UNREACHABLE:
            # As its API starts or stops, a node may cut the handshake, or not have its config yet.
            since = self._odd_since.setdefault(member.row.address, time.monotonic())
            return time.monotonic() - since < min(_LEAVING_MAINTENANCE, self._options.timeout / 10)
        self._odd_since.pop(member.row.address, None)
        return isinstance(error, _NotYetError | failures.ConnectError | failures.NoReplyError)

    def _tell(self, member: survey.Member, error: errors.TalmError) -> None:
        line = f"{member.row.name}: waiting for it to be installed and up ({_reason(member, error)})"
        if line not in self._told:
            self._told.add(line)
            self._ui.say(line)

    def _refuse(self, member: survey.Member, error: errors.TalmError) -> None:
        if member is self._first:
            member.findings.refusals += error.problems
        else:
            message = f"cannot tell whether it has etcd: {_reason(member, error)}"
            member.findings.refuse(gates.Gate.ETCD, [errors.Problem(message, hint="wait until it is up")])


def _reason(member: survey.Member, error: errors.TalmError) -> str:
    return error.problems[0].message.removeprefix(f"{member.target.node}: ")


async def _look_for_data(node: client.Node) -> bool:
    """Tell whether a node has etcd's data. The state of its service does not, as that also waits between restarts."""
    before = await health.read(node)
    if before.etcd_runs or await node.has_etcd_data():
        return True
    for status in await live.list_if_known(node, _UNATTENDED_INSTALL):
        phase, reason = (str(status.spec.get(key) or "") for key in ("phase", "error"))
        reason = failures.scrub(reason)
        if phase == "failed":
            raise errors.TalmError(
                f"its install failed: {reason}", hint="check the installer image and the disk"
            )
        if phase != "installed":
            raise _NotYetError(
                f"its install is at `{phase or 'pending'}`" + (f": {reason}" if reason else "")
            )
    # An empty folder counts only if its volume was mounted throughout. Talos loads etcd's service after that.
    for state in (before, await health.read(node)):
        if not state.up:
            raise _NotYetError(f"its stage is `{state.stage}`")
    return False


async def _start_etcd(member: survey.Member, seconds: float) -> None:
    async def started(node: client.Node) -> str:
        try:
            await node.bootstrap()
        except failures.StatusError as error:
            if error.code is failures.Code.FAILED_PRECONDITION:
                raise  # not ready, or its clock is not set yet: ask again
            # It had no etcd when we looked, so that is an earlier request whose reply was lost.
            if error.code is not failures.Code.ALREADY_EXISTS:
                raise errors.ProblemsError(error.problems) from None
        return ""

    async def running(node: client.Node) -> str:
        return "" if "etcd" in (await health.read(node)).healthy else "etcd is bootstrapped, but not healthy"

    await watch.wait_until([member.target], started, seconds)
    await watch.wait_until([member.target], running, seconds)
