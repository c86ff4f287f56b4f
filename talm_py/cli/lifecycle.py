"""talm-py bootstrap, upgrade, reboot and reset."""

import pathlib
from typing import TYPE_CHECKING

import click

from .. import errors
from . import changing, options, state

if TYPE_CHECKING:
    from ..actions import lifecycle
    from ..fleet import dialling

_Paths = tuple[pathlib.Path, ...]
_wait = changing.switch("--wait", text="With =false, return once the node has accepted.", default=True)
_timeout = changing.duration("--timeout", "How long to wait for each node.", "30m")
_settle = changing.duration("--settle-time", "A node must stay healthy for a fifth of this.", "10s")
_POWER = click.Choice(["default", "powercycle"])


def _members(
    session: state.Session, files: _Paths, *, wait: bool = True
) -> tuple["dialling.Dialer", list["lifecycle.Member"]]:
    from ..actions import lifecycle
    from ..fleet import selection

    if not files and not session.flags.get("nodes"):
        raise click.UsageError("name the nodes with -f or --nodes")
    workspace = session.workspace(files)
    dialer = session.dialer(workspace)
    chosen = selection.select(workspace, files).files if files else []
    if files and not chosen:
        raise errors.TalmError("there is no node file here", hint="make some with `talm-py discover`")
    found = lifecycle.members(dialer, chosen, changing.skipped(session))
    if len(found) > 1 and not wait:
        raise click.UsageError("--wait=false takes one node, as several would all be down at once")
    return dialer, found


def _pass_gates(session: state.Session, members: list["lifecycle.Member"]) -> None:
    changing.pass_gates(session, [(member.row, member.findings) for member in members])


@click.command("bootstrap")
@options.files("A control plane's node file. Of several, or a folder, the first control plane is taken.")
@changing.duration("--timeout", "How long to wait for etcd.", "10m")
@changing.skips("--skip-identity-check", "--skip-etcd-check")
@changing.call_timeout
@state.pass_session
def bootstrap(session: state.Session, files: _Paths, timeout: float) -> None:
    """Start etcd on one control plane, unless any of the project's has it already."""
    from ..actions import bootstrap as action

    dialer, named = _members(session, files)
    if len(named) > 1 and files:
        wanted = action.control_planes(dialer, [member.file for member in named if member.file])
        named = [member for member in named if member.file in wanted] or named
    first, others = named[0], named[1:] + action.peers(dialer, named)
    action.check(dialer, first, others)
    _pass_gates(session, [first, *others])
    action.run(first, timeout)
    session.console.result(f"{first.row.name} ({first.row.address}): etcd is bootstrapped\n")


@click.command("upgrade")
@options.files()
@click.option(
    "-i", "--image", default="", help="The installer image. Default: the one that the config installs."
)
@changing.switch(
    "-s", "--stage", text="Install during a reboot. Default: upgradeOptions.stage.", default=None
)
@changing.switch(
    "-F", "--force", text="Skip the node's own etcd check. Default: upgradeOptions.force.", default=None
)
@changing.switch(
    "-p",
    "--preserve",
    text="Keep the data; always so from v1.8. Default: upgradeOptions.preserve.",
    default=None,
)
@click.option("-m", "--reboot-mode", type=_POWER, default="default", help="powercycle avoids kexec.")
@click.option("--reinstall", is_flag=True, help="Also upgrade nodes that already run this image.")
@click.option("--dry-run", is_flag=True, help="Pass the gates, and change nothing.")
@_wait
@_timeout
@_settle
@changing.parallel
@click.option("-y", "--yes", is_flag=True, expose_value=False, hidden=True)
@changing.skips(
    "--skip-version-check",
    "--skip-identity-check",
    "--skip-kubernetes-check",
    "--skip-quorum-check",
    "--skip-health-check",
)
@click.option("--skip-post-upgrade-verify", is_flag=True, help="Do not check for a rollback.")
@changing.duration(
    "--post-upgrade-reconcile-window", "How long a node that is not ready is watched for a rollback.", "90s"
)
@options.allow_stale
@options.rendering
@changing.call_timeout
@state.pass_session
def upgrade(
    session: state.Session,
    files: _Paths,
    image: str,
    stage: bool | None,
    force: bool | None,
    preserve: bool | None,
    reboot_mode: str,
    reinstall: bool,
    dry_run: bool,
    wait: bool,
    timeout: float,
    settle_time: float,
    parallel: int,
    skip_post_upgrade_verify: bool,
    post_upgrade_reconcile_window: float,
    allow_stale: bool,
) -> int:
    """Upgrade Talos: control planes one at a time, then workers. Nodes that are current are skipped."""
    from ..actions import lifecycle
    from ..actions import upgrade as action

    if not files and not image:
        raise click.UsageError("pass -f, or --nodes with --image")
    dialer, members = _members(session, files, wait=wait)

    def standing(name: str, given: bool | None) -> bool:
        return dialer.workspace.project.chart.flag(f"upgradeOptions.{name}") if given is None else given

    wanted = action.Options(
        image=image,
        stage=standing("stage", stage),
        force=standing("force", force),
        preserve=standing("preserve", preserve),
        powercycle=reboot_mode == "powercycle",
        reinstall=reinstall,
        wait=wait,
        verify=not skip_post_upgrade_verify,
        window=post_upgrade_reconcile_window,
        parallel=parallel,
        dry_run=dry_run,
        allow_stale=allow_stale,
    )
    rollout = action.Upgrade(dialer, members, wanted, changing.guard(session, timeout, settle_time))
    lifecycle.survey(dialer, members, rollout.gate)
    _pass_gates(session, members)
    members = lifecycle.ordered(members)
    return changing.run(session, [member.row for member in members], lambda: rollout.run(members))


@click.command("reboot")
@options.files()
@click.option("-m", "--mode", type=_POWER, default="default", help="powercycle avoids kexec.")
@_wait
@_timeout
@_settle
@changing.parallel
@click.option("-y", "--yes", is_flag=True, expose_value=False, hidden=True)
@changing.skips("--skip-identity-check", "--skip-quorum-check", "--skip-health-check")
@changing.call_timeout
@state.pass_session
def reboot(
    session: state.Session,
    files: _Paths,
    mode: str,
    wait: bool,
    timeout: float,
    settle_time: float,
    parallel: int,
) -> int:
    """Reboot nodes: control planes one at a time, then workers."""
    from ..actions import lifecycle
    from ..actions import reboot as action

    dialer, members = _members(session, files, wait=wait)
    lifecycle.survey(dialer, members)
    _pass_gates(session, members)
    members, guard = lifecycle.ordered(members), changing.guard(session, timeout, settle_time)
    return changing.run(
        session,
        [member.row for member in members],
        lambda: action.run(members, guard, powercycle=mode == "powercycle", wait=wait, parallel=parallel),
    )


@click.command("reset")
@options.files()
@changing.switch("--graceful", text="With =false, neither drain the node nor leave etcd first.", default=True)
@changing.switch("--reboot", text="Reboot afterwards, instead of powering off.", default=False)
@click.option(
    "--wipe-mode", type=click.Choice(["all", "system-disk", "user-disks"]), help="Wipe whole disks."
)
@click.option(
    "--system-labels-to-wipe", "labels", multiple=True, metavar="LABEL,...", help="Default: STATE,EPHEMERAL."
)
@click.option(
    "-u", "--user-disks-to-wipe", "disks", multiple=True, metavar="DEVICE,...", help="Default: none."
)
@_wait
@_timeout
@changing.yes
@changing.skips("--skip-identity-check", "--skip-quorum-check")
@changing.call_timeout
@state.pass_session
def reset(
    session: state.Session,
    files: _Paths,
    graceful: bool,
    reboot: bool,
    wipe_mode: str | None,
    labels: tuple[str, ...],
    disks: tuple[str, ...],
    wait: bool,
    timeout: float,
    yes: bool,
) -> int:
    """Wipe each node's config and data, after asking. By default Talos itself stays installed."""
    from ..actions import lifecycle
    from ..actions import reset as action

    labels, disks = (
        tuple(part.strip() for each in given for part in each.split(",")) for given in (labels, disks)
    )
    if "" in (*labels, *disks):
        raise click.UsageError("a label or a disk to wipe is empty")
    if (wipe_mode == "user-disks" and (labels or not disks)) or (wipe_mode == "system-disk" and disks):
        raise click.UsageError(f"--wipe-mode {wipe_mode} does not fit the labels and disks that are named")
    wanted = action.Options(
        labels=labels or (() if wipe_mode else action.SAFE_LABELS),
        wipe_mode=wipe_mode or "all",
        user_disks=disks,
        graceful=graceful,
        reboot=reboot,
        wait=wait,
    )
    dialer, members = _members(session, files, wait=wait)
    lifecycle.survey(dialer, members)
    action.check_disks(dialer, members, wanted)
    _pass_gates(session, members)
    members, guard = action.ordered(members), changing.guard(session, timeout, 0)
    if not yes:
        names = ", ".join(f"{member.row.name} ({member.row.address})" for member in members)
        changing.ask(session, f"Wipe {wanted.wiped} on {names}, and {'reboot' if reboot else 'power off'}?")
    return changing.run(
        session, [member.row for member in members], lambda: action.run(members, wanted, guard)
    )
