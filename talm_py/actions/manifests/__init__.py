"""`manifests diff` and `manifests sync`: keep the objects of the `sync: full` entries as the project has them.

`planning` reads and `sending` writes. `ownership` knows whose an object is, `contents` what a deletion would take
along, and `changes` how to show it all. `before_upgrade` tells what `upgrade-k8s` is about to delete.
"""

from collections.abc import Callable

from ... import errors
from ...compose import objects
from ...compose import workspace as workspaces
from ...fleet import asking, kubernetes
from ...fleet import ui as uis
from . import changes, ownership, planning, sending


def plan(workspace: workspaces.Workspace, access: kubernetes.Access, *, adopt: bool = False) -> planning.Plan:
    """Work out what a sync would do, and change nothing. The files are checked before anything is dialled."""
    assert not workspace.options.stand_ins, "a made-up secret must not reach the cluster"
    synced, plain = objects.load(workspace), objects.list_plain(workspace)
    for path in workspace.node_paths():
        objects.check_scope(workspace, workspace.node_file(path))
    owner = ownership.Owner.of(workspace)

    async def ask(access: kubernetes.Access) -> planning.Plan:
        async with access.connect() as api:
            return await planning.Planner(api, owner, workspace.redactor, adopt=adopt).run(synced, plain)

    return asking.ask_one(access, ask)


def confirm(planned: planning.Plan, ui: uis.UI) -> None:
    """Ask before anything is deleted or taken from its owner, and raise unless the answer is yes."""
    grave = [step for step in planned.steps if step.action in (changes.Action.ADOPT, changes.Action.PRUNE)]
    if grave and not planned.refusals and not ui.confirm(f"Go on, with {changes.summarise(grave)}?"):
        raise errors.TalmError("not confirmed, so nothing was changed")


def carry_out(
    planned: planning.Plan,
    workspace: workspaces.Workspace,
    access: kubernetes.Access,
    ui: uis.UI,
    on_done: Callable[[changes.Change], None] = lambda _: None,
) -> None:
    """Make a plan's changes, and ask nothing. It stops at the first failure, before anything is pruned."""
    if planned.refusals:
        raise errors.ProblemsError(planned.refusals)

    async def send(access: kubernetes.Access) -> None:
        async with access.connect() as api:
            await sending.run(api, planned, workspace.redactor, ui, on_done)

    asking.ask_one(access, send)
