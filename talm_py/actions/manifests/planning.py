"""Work out what a sync would do. The cluster is only read, and asked for dry runs."""

import asyncio
import base64
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ... import errors
from ...compose import objects
from ...kube import applying, model
from ...secrets import redaction
from . import changes, contents, ownership

if TYPE_CHECKING:
    from ...kube import client

_AT_ONCE = 8
_INVALID = (400, 422)
_Action = changes.Action


@dataclass(kw_only=True)
class Plan:
    """What a sync would do, in its order. With any of `refusals`, it does nothing.

    `wanted` holds secrets, and all else is masked. `forgotten` are listed objects that are gone, or no longer ours.
    """

    owner: ownership.Owner
    wanted: dict[objects.Identity, objects.Object] = field(default_factory=dict, repr=False)
    steps: list[changes.Change] = field(default_factory=list)
    forgotten: list[objects.Identity] = field(default_factory=list)
    refusals: list[errors.Problem] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Each object that changes, with its fields."""
        return "".join(f"{line}\n" for step in self.steps for line in step.lines)

    @property
    def summary(self) -> str:
        """The counts, as in `2 to create, 1 to prune`; empty if there is nothing to do."""
        return changes.summarise(self.steps)

    def list_objects(self, action: changes.Action) -> list[objects.Identity]:
        """List the objects of one action."""
        return [step.identity for step in self.steps if step.action is action]


class Planner:
    """Fills one plan. With `adopt`, it takes over the objects that exist and are not the project's."""

    def __init__(
        self, api: "client.Client", owner: ownership.Owner, redactor: redaction.Redactor, *, adopt: bool
    ) -> None:
        self._api, self._redactor, self._adopt = api, redactor, adopt
        self._plan, self._kinds = Plan(owner=owner), applying.Kinds(api)
        self._talos = ownership.TalosInventory({})
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def run(self, synced: list[objects.Object], plain: list[objects.Object]) -> Plan:
        """Compare the `synced` objects with the cluster. The `plain` ones are Talos's to apply."""
        plan = self._plan
        inventory = await ownership.read_inventory(self._api, plan.owner)
        self._talos = await ownership.read_talos_inventory(self._api)
        synced = await self._place(synced)
        objects.refuse_repeats(synced, plain)
        synced.sort(key=lambda each: applying.rank(each.body["kind"]))
        plan.wanted = {each.identity: each for each in synced}
        crds = [each for each in synced if each.identity[:2] == applying.CRD]
        steps = dict(
            zip((e.identity for e in crds), await asyncio.gather(*map(self._compare, crds)), strict=True)
        )
        redefined = {applying.defined_by(each.body) for each in crds if steps[each.identity]}
        rest = [each for each in synced if each.identity not in steps]
        found = await asyncio.gather(*(self._compare(e, redefined=e.identity[:2] in redefined) for e in rest))
        steps |= zip((each.identity for each in rest), found, strict=True)
        plan.steps = [step for identity in plan.wanted if (step := steps[identity])]
        plan.refusals.sort(key=lambda each: each.where or ())
        await self._let_go(inventory.listed.difference(plan.wanted), plain)
        return plan

    async def _place(self, synced: list[objects.Object]) -> list[objects.Object]:
        """Settle each object's namespace, by its kind on the server or else by its CRD in the project."""
        crds = {applying.defined_by(e.body): e.body for e in synced if e.identity[:2] == applying.CRD}
        placed, unknown = [], []
        for each in synced:
            if kind := await self._kinds.find(each.body["apiVersion"], each.body["kind"]):
                placed.append(each._replace(body=applying.place(each.body, kind.namespaced)))
            elif crd := crds.get(each.identity[:2]):
                namespaced = crd["spec"].get("scope") != "Cluster"
                placed.append(each._replace(body=applying.place(each.body, namespaced)))
            else:
                message = f"the cluster has no kind {each.body['kind']} in {each.body['apiVersion']}"
                hint = "check the spelling, or add its CRD to an entry with `sync: full`"
                unknown.append(errors.Problem(message, each.where, hint))
        if unknown:
            raise errors.ProblemsError(unknown)
        return placed

    async def _compare(self, wanted: objects.Object, *, redefined: bool = False) -> changes.Change | None:
        """Find one object's change. If its kind is `redefined` in this run, the server cannot judge it yet."""
        identity, owner = wanted.identity, self._plan.owner
        async with self._slots:
            kind = await self._kinds.find(wanted.body["apiVersion"], identity.kind)
            live = await read(self._api, kind or await self._kinds.find_any(*identity[:2]), identity)
            if live and not self._may_change(wanted, live):
                return None
            result = await self._try(kind, wanted, is_new=not live, redefined=redefined) if kind else None
        if live is None:
            whole = changes.compare(None, wanted.body, self._redactor)
            return changes.Change(_Action.CREATE, identity, wanted.where, whole)
        fields = changes.compare(live, result, self._redactor) if result else ()
        is_listed = self._talos.has(identity)
        if not owner.owns(live):
            reason = f"it is {ownership.name_owner(live, talos_lists_it=is_listed)}"
            return changes.Change(_Action.ADOPT, identity, wanted.where, fields, reason)
        reason = "Talos lists it too" if is_listed else "" if result else "its fields could not be compared"
        return (
            changes.Change(_Action.UPDATE, identity, wanted.where, fields, reason)
            if fields or reason
            else None
        )

    def _may_change(self, wanted: objects.Object, live: model.Object) -> bool:
        if live["metadata"].get("deletionTimestamp"):
            message, hint = f"{wanted.identity} is being deleted", "run this again once it is gone"
        elif self._adopt or self._plan.owner.owns(live):
            return True
        else:
            whose = ownership.name_owner(live, talos_lists_it=self._talos.has(wanted.identity))
            message = f"{wanted.identity} exists, and is {whose}"
            hint = "leave it out, or take it over with `talm-py manifests sync --adopt`"
            if whose == "Talos's":
                hint += "; do so before `upgrade-k8s`, which deletes what has left the nodes' configs"
        self._plan.refusals.append(errors.Problem(message, wanted.where, hint))
        return False

    async def _try(
        self, kind: model.Kind, wanted: objects.Object, *, is_new: bool, redefined: bool
    ) -> model.Object | None:
        """Ask what the object would become. A failure that an earlier step may cure is no refusal."""
        try:
            return await self._api.apply(kind, self._plan.owner.mark(wanted.body), force=True, dry_run=True)
        except model.StatusError as error:
            problem = describe_failure(error, wanted, self._redactor)
            namespace = objects.Identity(*applying.NAMESPACE, "", wanted.identity.namespace)
            lacks_namespace = is_new and error.code == 404 and error.reason.startswith("namespaces ")
            if redefined or (lacks_namespace and namespace in self._plan.wanted):
                return None
            is_final = lacks_namespace or error.code in _INVALID or "typed patch object" in error.reason
            (self._plan.refusals if is_final else self._plan.warnings).append(problem)
            return None

    async def _let_go(self, left: frozenset[objects.Identity], plain: list[objects.Object]) -> None:
        """Prune or release the objects that left the project."""
        plan, doomed = self._plan, {}
        for_talos = {each.identity for each in plain}
        for identity in sorted(left, key=lambda each: (-applying.rank(each.kind), each)):
            live = await read(self._api, await self._kinds.find_any(*identity[:2]), identity)
            if live is None or live["metadata"].get("deletionTimestamp") or not plan.owner.owns(live):
                plan.forgotten.append(identity)
            elif any(map(identity.may_be, for_talos)) or self._talos.has(identity):
                plan.steps.append(changes.release(identity))
            else:
                doomed[identity] = live
        pruned, kept = await sort_out(self._api, doomed, plan)
        plan.steps += (changes.Change(_Action.PRUNE, each) for each in pruned)
        plan.warnings += kept


async def sort_out(
    api: "client.Client", doomed: dict[objects.Identity, model.Object], plan: Plan
) -> tuple[list[objects.Identity], list[errors.Problem]]:
    """List the objects that can be deleted without taking others along, and warn of the rest."""
    pruned, kept = dict(doomed), []
    for identity, live in doomed.items():
        if reason := await contents.find_reason_to_keep(
            api, identity, live, pruned=pruned, wanted=plan.wanted
        ):
            del pruned[identity]
            hint = f"to keep it for good, remove its annotation {ownership.MARK}"
            kept.append(errors.Problem(f"{identity} left the project, and is kept: {reason}", hint=hint))
    return list(pruned), kept


async def read(
    api: "client.Client", kind: model.Kind | None, identity: objects.Identity
) -> model.Object | None:
    """Read an object. There is none of a kind that the server lacks."""
    return await api.get(kind, identity.name, identity.namespace or None) if kind else None


def describe_failure(
    error: errors.TalmError, wanted: objects.Object, redactor: redaction.Redactor
) -> errors.Problem:
    """Place the server's words at the manifest, and mask the secrets that they quote."""
    own = redaction.Redactor()
    if wanted.identity[:2] == ("", "Secret"):
        own.add_values(
            base64.b64decode(each).decode(errors="replace") for each in wanted.body["data"].values()
        )

    def mask_whole(word: re.Match[str]) -> str:
        """A short secret is masked only where it stands alone."""
        return redaction.MASK if redactor.is_value(word[0]) or own.is_value(word[0]) else word[0]

    problem = error.problems[0]
    message = re.sub(r'(?<=")[^"]+(?=")|[\w+/=-]+', mask_whole, own.redact(redactor.redact(problem.message)))
    message = re.sub(
        r"invalid character '.*", "it is no JSON", message
    )  # that would quote a piece of the value
    hint = "delete the object, and the next sync makes it anew" if "immutable" in message else problem.hint
    return errors.Problem(message, wanted.where, hint)
