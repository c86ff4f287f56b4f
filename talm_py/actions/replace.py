"""`replace`: put new hardware under an old name.

The new machine is read, its config composed and every gate passed in memory, before the old one is touched. From the
moment that the project describes the new machine, a marker file says so: a second run must not take it for the old one.
"""

import dataclasses
import functools
import pathlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from .. import errors
from ..api import client, failures
from ..api import target as targets
from ..compose import refresh
from ..discovery import profile
from ..fleet import (
    address_changes,
    asking,
    dialling,
    health,
    live,
    results,
    rollout,
    selection,
    survey,
    watch,
)
from ..fleet import ui as uis
from ..gates import identity
from ..gates import model as gates
from ..machine import facts
from ..project import files, inventory, nodefile
from ..yamltree import edit
from . import template
from .apply import checks, sending
from .apply import plan as plans
from .remove import etcd_member, node_files, retirement
from .template import live as template_live

Options = retirement.Options
_MARKER = "`talm-py replace {}` has not finished. Run it again, and it deletes this file.\n"


class _Draft(NamedTuple):
    """The project as it will be: the node's file, the new machine's facts, and its address if that is another."""

    file: nodefile.NodeFile
    facts: facts.Facts | None
    address: str = ""


def run(dialer: dialling.Dialer, name: str, options: Options, ui: uis.UI) -> results.Row:
    """Retire the node's machine, install the one in maintenance mode at --nodes in its place, and return its row."""
    if len(dialer.options.nodes) > 1:
        raise errors.UsageError("--nodes takes one address here: that of the new machine")
    ui.warn(dialer.workspace.pin_notes())
    with files.locked(dialer.workspace.project.root):
        replacement = _Replacement(dialer, name, options, ui)
        row, node = replacement.old.row, replacement.old.node
        rollout.run([rollout.Turn(row, node.controlplane, replacement.prepare())], ui)
    return row


class _Replacement:
    def __init__(self, dialer: dialling.Dialer, name: str, options: Options, ui: uis.UI) -> None:
        self._name, self._options, self._ui, self._workspace = name, options, ui, dialer.workspace
        self._dialer = dialer.with_options(nodes=(), fingerprints=())
        self.old = retirement.Retirement(self._dialer, name, options, ui)
        self._file, self._row = self.old.node.file, self.old.row
        self._address = next(iter(dialer.options.nodes), self._row.address)
        self._new_dialer = dialer.with_options(nodes=(self._address,), insecure=True)
        self._new = self._new_dialer.target(self._address)
        self._marker = node_files.find_marker(self._workspace.project, name)

    def prepare(self) -> Callable[[], Awaitable[None]]:
        """Check everything and ask, and return the work that is left."""
        try:
            seen = asking.ask_one(self._new, _read_facts)
        except failures.ApiError as error:
            if self._marker.exists():
                self._ui.say(f"{self._name}: an earlier run has begun to install the new machine")
                target = self._dialer.target(self._row.address, self._file)
                return functools.partial(self._wait_for_join, target, self.old.node.controlplane)
            reason = error.problems[0].message.removeprefix(f"{self._address}: ")
            hint = "boot the new machine from Talos's ISO, and pass the address on its console as --nodes"
            message = f"no machine in maintenance mode is at {self._address}: {reason}"
            raise errors.TalmError(message, hint=hint) from None
        self._refuse_known_machine(seen)
        self.old.inspect()
        draft = self._draft(seen)
        plan = self._plan_install(draft)
        self._plan_writes(draft, plan)  # what cannot be edited fails now
        if draft.address:
            self._ui.warn(
                node_files.warn_of_kubernetes_address(self._workspace, self.old.node, self.old.others)
            )
            hint = "afterwards, `talm-py diff` shows the configs that still name the old one"
            self._row.warn(f"its address changes to {draft.address}", hint)
        if not self._options.yes:
            for question in plan.findings.questions:
                uis.require_yes(self._ui, f"{self._name}: {question}")
            machine = f"the machine at {self._address}" + f" (UUID {seen.uuid})" * bool(seen.uuid)
            steps = [*self.old.describe(), f"  render {self._file.file} for {machine}, and install it there"]
            steps += [f"  change its address in the project to {draft.address}"] * bool(draft.address)
            uis.require_yes(self._ui, "\n".join([f"To replace {self._name}:", *steps, "Go on?"]))
        return functools.partial(self._carry_out, draft, plan)

    def _refuse_known_machine(self, seen: facts.Facts) -> None:
        for other in self.old.others:
            recorded = self._workspace.facts.load(other.file.name)
            addresses = map(targets.parse_address, other.file.modeline.nodes if other.file.modeline else ())
            if recorded and identity.is_one_machine(profile.read(seen), profile.read(recorded)):
                sign = "is recorded as"
            elif targets.parse_address(self._address) in addresses:
                sign = "has the address of"
            else:
                continue
            hint = f"check the address; if it changes hands, first run `talm-py remove {other.file.name}`"
            raise errors.TalmError(f"the machine at {self._address} {sign} {other.file.name}", hint=hint)

    def _draft(self, seen: facts.Facts) -> _Draft:
        """Render the node for the new machine. It takes that one's address, unless its config states its own."""
        recorded = self._workspace.facts.load(self._name)
        as_declared = self._name in self._workspace.inventory and (
            not recorded or profile.read(recorded).only_verifies
        )
        if as_declared:
            self._workspace.facts.assume(self._name, None)  # the install holds the machine against the entry
        result, moved = self._render(self._file, None if as_declared else seen), ""
        links = result.composed.machine.links.values() if result.composed else ()
        stated = {str(each.prefix.ip) for link in links for each in link.addresses}
        old = targets.parse_address(self._row.address)
        if old != targets.parse_address(self._address) and old.host not in stated:
            moved = self._address
            result = self._render(self._move(), None if as_declared else seen)
        self._ui.warn(
            note for note in result.notes if result.composed is None or note not in result.composed.warnings
        )
        self._workspace.facts.assume(self._name, result.facts)
        return _Draft(result.file, result.facts, moved)

    def _render(self, file: nodefile.NodeFile, seen: facts.Facts | None) -> refresh.Refreshed:
        templating = template.Templating(self._dialer, template.Options(rediscover=True))
        if seen is None:
            return templating.render(templating.begin(file, None))
        if self.old.node.hostname:
            name = facts.Facts.of(facts.HOSTNAME, {"hostname": {"hostname": self.old.node.hostname}})
            rest = (each for each in seen.resources if each.kind != facts.HOSTNAME)
            seen = facts.Facts([*rest, *name.resources], seen.node)

        async def render(found: facts.Facts) -> refresh.Refreshed:
            async with client.connect(self._new) as node:
                return await template_live.render(templating, file, node, found)

        return asking.ask_one(seen, render)

    def _move(self) -> nodefile.NodeFile:
        """Give the node the new machine's address, in memory."""
        modeline = self._file.modeline
        assert modeline is not None
        if self._name in self._workspace.inventory:
            entries = self._workspace.parse_inventory(self._plan_move()[self._inventory].data.decode())
            self._workspace.inventory.update(entries)
        endpoints = tuple(self._address if each == self._row.address else each for each in modeline.endpoints)
        return dataclasses.replace(
            self._file, modeline=modeline._replace(nodes=(self._address,), endpoints=endpoints)
        )

    @property
    def _inventory(self) -> pathlib.Path:
        return self._workspace.project.root / inventory.NAME

    def _plan_move(self) -> dict[pathlib.Path, files.Write]:
        old, new = (targets.parse_address(each).host for each in (self._row.address, self._address))
        # Behind a tunnel, nodes share a host and differ by their ports.
        is_shared = any(old in other.hosts for other in self.old.others)
        moves = [] if is_shared else address_changes.plan_writes(self._workspace, self._file, {old: new})
        writes = {each.path: each for each in moves}
        if self._name in self._workspace.inventory:
            begun = writes.get(self._inventory)
            text = (
                begun.data.decode() if begun else files.read(self._inventory, inventory.NAME, verbatim=True)
            )
            moved = edit.set_value(text, inventory.NAME, ("nodes", self._name, "address"), self._address)
            writes[self._inventory] = files.Write(self._inventory, moved, was=begun.was if begun else text)
        return writes

    def _plan_install(self, draft: _Draft) -> plans.Plan:
        options = plans.Options(skipped=self._options.skipped)
        [plan] = plans.compose(self._new_dialer, selection.Selection([draft.file], []), options)
        self._ui.warn(plan.composed.notes + plan.composed.warnings)
        plan.row, plan.destination = self._row, draft.address or self._row.address
        plan.is_vacated = self.old.wipe is not None
        checks.inspect(self._new_dialer, [plan], options)
        down = etcd_member.list_down(self.old.etcd, self.old.etcd_member) if self.old.etcd else []
        if down and plan.composed.config.is_controlplane:
            message = f"etcd takes no new member while another is down, as {', '.join(down)} is"
            hint = "mend that first, or take it out with `talm-py remove NAME --keep-files`"
            plan.findings.refuse(gates.Gate.QUORUM, [errors.Problem(message, hint=hint)])
        survey.enforce_gates([plan], self._ui)
        return plan

    def _plan_writes(self, draft: _Draft, plan: plans.Plan) -> list[files.Write]:
        path, found = self._workspace.project.root / self._file.file, plan.new_facts or draft.facts
        own = [self._workspace.facts.write(self._name, found)] if found else []
        own.append(files.Write(path, draft.file.text()))
        writes = (self._plan_move() if draft.address else {}) | {each.path: each for each in own}
        return [files.Write(self._marker, _MARKER.format(self._name)), *writes.values()]

    async def _carry_out(self, draft: _Draft, plan: plans.Plan) -> None:
        await self._require_same_machine(plan)
        await self.old.carry_out()
        await self._require_same_machine(plan)
        files.write(self._plan_writes(draft, plan))
        self._workspace.vault.twins.check()
        self.old.note("the project describes the new machine")
        self._row.address, plan.new_facts = plan.destination, None
        options = plans.Options(skipped=self._options.skipped)
        sender = sending.Sender(
            self._new_dialer,
            options,
            self.old.guard,
            drainer=self.old.drainer,
            try_timeout=self._options.timeout,
        )
        await sender.turn(plan).work()
        self.old.note("it has its config")
        dialer = self._dialer.with_options()  # reads the talosconfig anew, as its endpoints may have moved
        await self._wait_for_join(
            dialer.target(self._row.address, draft.file), plan.composed.config.is_controlplane
        )

    async def _require_same_machine(self, plan: plans.Plan) -> None:
        """A question or a drain can take long, and a lease can change hands."""
        if identity.check_machine(
            profile.read(await _read_facts(self._new)), plan.subject.hardware, self._file.file
        ):
            raise errors.TalmError(f"another machine is at {self._address} by now", hint="run this again")

    async def _wait_for_join(self, target: targets.Target, controlplane: bool) -> None:
        joins = controlplane and gates.Gate.QUORUM not in self._options.skipped
        found = self._workspace.facts.load(self._name)
        recorded = profile.read(found) if found else None

        async def probe(node: client.Node) -> str:
            state, seen = await health.read(node), await live.read_facts(node, with_config=False)
            if identity.check_machine(profile.read(seen), recorded, self._file.file):
                return "another machine answers at its address"
            if not state.up or (controlplane and not joins):
                return "" if state.up else state.complaint
            if joins and ("etcd" not in state.healthy or (await node.etcd_status()).is_learner):
                return "it has not joined etcd"
            return state.complaint or ("" if "kubelet" in state.healthy else "its kubelet is not healthy")

        self.old.guard.say(self._row, "waiting for the new machine to " + ("join etcd" if joins else "be up"))
        places = list(dict.fromkeys([target, dataclasses.replace(target, endpoints=())]))
        await watch.wait_until(places, probe, self._options.timeout)
        files.write([files.Write(self._marker, None)])
        self.old.done.append("the new machine " + ("has joined etcd" if joins else "is up"))
        self._row.record(results.Result.REPLACED, "; ".join(self.old.done))


async def _read_facts(target: targets.Target) -> facts.Facts:
    async with client.connect(target) as node:
        return await live.read_facts(node)
