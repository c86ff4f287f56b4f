"""What `upgrade-k8s` will delete: from v1.13, the objects that Talos lists and that are in none of its manifests."""

from ... import errors
from ...api import client as talos
from ...api import failures
from ...compose import objects
from ...fleet import asking, dialling, kubernetes, selection
from ...kube import model
from ...machine import facts
from ...talos import contract as contracts
from . import ownership

MANIFESTS = facts.Kind("Manifests.kubernetes.talos.dev", "controlplane")
_HINT = "talosctl does that from v1.13, unless you pass --manifests-no-prune"


def check(dialer: dialling.Dialer, node: selection.Node) -> list[errors.Problem]:
    """Warn of the objects that an upgrade through this control plane deletes. Raises if the project keeps one."""
    try:
        doomed = asking.ask_one(node, lambda _: _list_doomed(dialer, node))
    except (failures.ApiError, model.KubeError) as error:
        message = f"the objects of a removed manifest will be deleted, and they cannot be listed: {error}"
        return [errors.Problem(message, hint=_HINT)]
    kept = (
        [each for each in objects.load(dialer.workspace) if any(i.may_be(each.identity) for i in doomed)]
        if doomed
        else []
    )
    if kept:
        hint = "first take it over with `talm-py manifests sync --adopt`"
        raise errors.ProblemsError(
            errors.Problem(
                f"{each.identity} is still on Talos's list, so the upgrade would delete it", each.where, hint
            )
            for each in kept
        )
    return [
        errors.Problem(f"{each} is in no manifest any more, and will be deleted", hint=_HINT)
        for each in doomed
    ]


async def _list_doomed(dialer: dialling.Dialer, node: selection.Node) -> list[objects.Identity]:
    target = dialer.target(node.address, node.file)
    try:
        async with talos.connect(target) as plane:
            version = await plane.version()
    except failures.ApiError:
        version = None  # talosctl will report that
    if not (version and contracts.parse(version).prunes_manifests):
        return []
    async with talos.connect(target) as plane:
        manifests = await plane.list(*MANIFESTS)
    bodies = (body for each in manifests for body in each.spec or ())
    held = [objects.Identity.of(body) for body in bodies if (body.get("metadata") or {}).get("name")]
    async with kubernetes.Access(dialer, near=[target]).connect() as api:
        listed = (await ownership.read_talos_inventory(api)).entries.values()
    return sorted(each for each in listed if not any(map(each.may_be, held)))
