"""Carry out a plan. Each object is read again just before it is touched, as the plan may be old."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ... import errors
from ...compose import objects
from ...fleet import ui as uis
from ...kube import applying, model
from ...secrets import redaction
from . import changes, ownership, planning

if TYPE_CHECKING:
    from ...kube import client

_Action = changes.Action
_DONE = {
    _Action.CREATE: "created",
    _Action.UPDATE: "updated",
    _Action.ADOPT: "adopted",
    _Action.RELEASE: "released",
    _Action.PRUNE: "pruned",
}


async def run(
    api: "client.Client",
    plan: planning.Plan,
    redactor: redaction.Redactor,
    ui: uis.UI,
    on_done: Callable[[changes.Change], None],
) -> None:
    """Apply, and then prune. An object is listed before it is made, so none is lost to an interruption."""

    def finish(step: changes.Change, remark: str = "") -> None:
        ui.say(f"{_DONE[step.action]} {step.identity}{remark}")
        on_done(step)

    await ownership.change_inventory(api, plan.owner, add=plan.wanted, remove=plan.forgotten)
    applier, talos = applying.Applier(api), await ownership.read_talos_inventory(api)
    for step in plan.steps:
        if wanted := plan.wanted.get(step.identity):
            try:
                await _apply(api, applier, plan.owner, wanted, adopt=step.action is _Action.ADOPT)
            except errors.TalmError as error:
                raise errors.ProblemsError([planning.describe_failure(error, wanted, redactor)]) from None
            if keys := talos.find_keys(step.identity):
                await ownership.take_from_talos(api, keys)
            finish(step)
    await _let_go(api, plan, ui, finish)


async def _apply(
    api: "client.Client",
    applier: applying.Applier,
    owner: ownership.Owner,
    wanted: objects.Object,
    *,
    adopt: bool,
) -> None:
    kind = await applier.find_kind(wanted.body)
    live = await planning.read(api, kind, wanted.identity)
    if live and not adopt and not owner.owns(live):
        hint = "run this again to see whose it is"
        raise errors.TalmError(f"someone else has made {wanted.identity} meanwhile", hint=hint)
    result = await applier.apply(owner.mark(wanted.body))
    if adopt:
        await ownership.drop_former_managers(api, kind, result)


async def _let_go(api: "client.Client", plan: planning.Plan, ui: uis.UI, finish: Callable[..., None]) -> None:
    kinds, leaving = applying.Kinds(api), {s.identity: s for s in plan.steps if s.identity not in plan.wanted}
    ours: dict[objects.Identity, tuple[model.Kind, model.Object]] = {}
    for identity in leaving:
        kind = await kinds.find_any(*identity[:2])
        live = await planning.read(api, kind, identity)
        if kind and live and plan.owner.owns(live):
            ours[identity] = kind, live
    doomed = {each: live for each, (_, live) in ours.items() if leaving[each].action is _Action.PRUNE}
    pruned, kept = await planning.sort_out(api, doomed, plan)
    ui.warn(kept)
    for identity, (kind, _) in ours.items():
        name, namespace = identity.name, identity.namespace or None
        if identity not in doomed:
            await api.patch(kind, name, {"metadata": {"annotations": {ownership.MARK: None}}}, namespace)
            finish(leaving[identity])
        elif identity in pruned:
            await api.delete(kind, name, namespace)
            lingers = await planning.read(api, kind, identity)
            finish(leaving[identity], ", which Kubernetes is still deleting" if lingers else "")
    gone = [each for each in leaving if each in pruned or each not in doomed]
    await ownership.change_inventory(api, plan.owner, remove=gone)
