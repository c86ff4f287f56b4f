"""Have the single commands rehearse the steps of a sync, and carry them out."""

import dataclasses
import functools
import time
from collections.abc import Sequence
from typing import Any

from ... import errors
from ...api import client
from ...api import target as targets
from ...compose import workspace as workspaces
from ...fleet import (
    asking,
    dialling,
    draining,
    due_reboots,
    health,
    kubernetes,
    results,
    selection,
    survey,
    watch,
)
from ...fleet import ui as uis
from ...gates import model as gates
from ...kube import model as kube
from ...talos import components
from .. import apply, bootstrap, kubeconfig, manifests, reboot, upgrade
from . import kube_proxy, kubernetes_moves, observing, steps, voices

_Kind = steps.Kind


def find_proxy(plane: observing.Node) -> components.Image | None:
    """Give the kube-proxy that the project has a control plane ask for."""
    config = plane.composed.config
    image = components.read(config, config.contract).get(components.PROXY)
    return image if image and image.name else None


class Runner:
    """Runs each step as its own command would, with the same gates."""

    def __init__(self, dialer: dialling.Dialer, plan: steps.Plan, options: steps.Options, ui: uis.UI) -> None:
        self.dialer, self.plan, self.options, self._ui = dialer, plan, options, ui
        self._member_dialer = self._open({})
        self.access = kubernetes.Access(self._member_dialer)
        self._voice = voices.Voice(ui, plan, yes=options.yes)

    def dial(self, node: observing.Node) -> targets.Target:
        """Give the way to a node that has a config."""
        return self._member_dialer.target(node.address, node.file)

    def _open(self, held: kubernetes_moves.Held, *, new: bool = False) -> dialling.Dialer:
        """Open the project afresh, as a step may have recorded facts or a new address."""
        old, given = self.dialer.workspace, self.dialer.options
        dialling_options = given._replace(
            insecure=new,
            fingerprints=given.fingerprints if new else (),
            booted_at=given.booted_at if new else (),
            skip_unreachable=False,
            absent=tuple(self.plan.absent),
        )
        workspace = workspaces.Workspace(old.project, old.options._replace(held=held), old.redactor)
        return dialling.Dialer(workspace, dialling_options)

    def _choose(
        self, nodes: Sequence[observing.Node], held: kubernetes_moves.Held | None = None, *, new: bool = False
    ) -> tuple[dialling.Dialer, selection.Selection]:
        dialer = self._open(held or {}, new=new)
        root = dialer.workspace.project.root
        files = [dialer.workspace.node_file(root / node.file.file) for node in nodes]
        return dialer, selection.Selection(files, [], (root / "nodes",))

    def rehearse(self, step: steps.Step) -> list[results.Row]:
        """Pass a rollout through its gates, and put what it would show and ask into the plan. Raises on a refusal."""
        options = dataclasses.replace(self.options, dry_run=True)
        if any(node.controlplane and not node.running for node in self.plan.nodes):
            # The quorum is judged when the new control planes have joined.
            options = dataclasses.replace(options, skipped=options.skipped | {gates.Gate.QUORUM})
        rows = self._roll(step, options, voices.Rehearsal(self._voice, self.plan))
        if problems := [each for row in rows if row.error for each in row.label(row.error.problems)]:
            raise errors.ProblemsError([*problems, errors.Problem("no node was changed")])
        self.plan.questions += (question for row in rows for question in row.questions)
        self.plan.warnings += (warning for row in rows for warning in row.warnings)
        return rows

    def _roll(self, step: steps.Step, options: steps.Options, ui: uis.UI) -> list[results.Row]:
        drain = dataclasses.replace(options.drain, required=self.plan.kubernetes_answers)
        shared: dict[str, Any] = {"dry_run": options.dry_run, "skipped": options.skipped, "drain": drain}
        # New nodes carry no workloads, so they can all go at once.
        shared["parallel"] = len(step.nodes) if step.kind is _Kind.INSTALL else options.parallel
        shared |= {"settle_time": options.settle_time} if options.settle_time else {}
        dialer, chosen = self._choose(step.nodes, step.held, new=step.kind is _Kind.INSTALL)
        if step.kind is _Kind.UPGRADE:
            going = upgrade.Options(release=step.release, timeout=options.timeout, **shared)
            return upgrade.run(dialer, chosen, going, ui)
        if step.kind is _Kind.REBOOT:
            return reboot.run(dialer, chosen, reboot.Options(timeout=options.timeout, **shared), ui)
        sending = apply.Options(
            mode=options.mode if step.kind is _Kind.APPLY else None,
            try_timeout=options.try_timeout,
            wait_timeout=options.timeout,
            preview=options.dry_run and step.kind is _Kind.APPLY,
            reboot_if_due=True,
            **shared,
        )
        return apply.run(dialer, chosen, sending, ui)

    def list_cordons(self) -> list[str]:
        """Name the Nodes that an earlier run left cordoned. Raises KubeError if Kubernetes does not answer."""
        asking.ask_one(self.access, _ping)
        names = self._drainer.list_cordons()
        running = [self.dial(node) for node in self.plan.nodes if node.running] if names else []
        chosen = asking.ask_all(running, draining.read_node_name)
        return [name for name in names if name in chosen]

    @property
    def _drainer(self) -> draining.Drainer:
        awaits_ready = gates.Gate.HEALTH not in self.options.skipped
        return draining.Drainer(
            self._open({}),
            self.options.drain,
            self._voice,
            wait=self.options.timeout,
            awaits_ready=awaits_ready,
        )

    def carry_out(self) -> None:
        """Run the steps in order, and raise at the first that fails."""
        for number, step in enumerate(self.plan.steps, 1):
            self._ui.begin_step(step.kind.value)
            self._ui.say(f"Step {number} of {len(self.plan.steps)}: {step.summary}")
            try:
                self._run(step)
            except errors.TalmError as error:
                hint = "mend that, and run `talm-py sync` again: it goes on from where the cluster is"
                stopped = errors.Problem(f"stopped at step {number} of {len(self.plan.steps)}", hint=hint)
                raise errors.ProblemsError([*error.problems, stopped]) from None
            step.done = True
        self._wait_until_well(self.plan.nodes, with_etcd=True)

    def _run(self, step: steps.Step) -> None:
        planes = [node for node in self.plan.nodes if node.controlplane]
        match step.kind:
            case _Kind.BOOTSTRAP:
                wanted = bootstrap.Options(
                    if_needed=True, timeout=self.options.timeout, skipped=self.options.skipped
                )
                self._ui.report([bootstrap.run(*self._choose(step.nodes), wanted, self._voice)])
                self._wait_until_well(planes, with_etcd=True)
            case _Kind.KUBECONFIG:
                saved = kubeconfig.run(*self._choose(planes), kubeconfig.Options())
                self._ui.say(f"Updated: {', '.join(saved.written)}")
                self._ui.warn(saved.warnings)
            case _Kind.REBOOT:
                if due := self._list_due_reboots(step.nodes):
                    self._roll_out(dataclasses.replace(step, nodes=due))
            case _Kind.UNCORDON:
                dialer, chosen = self._choose(self.plan.nodes)
                self._drainer.lift_cordons(survey.list_members(dialer, chosen.files, self.options.skipped))
            case _Kind.KUBE_PROXY:
                self._update_proxy(planes[0])
            case _Kind.MANIFESTS:
                self._sync_manifests()
            case _:
                self._roll_out(step)

    def _list_due_reboots(self, nodes: Sequence[observing.Node]) -> list[observing.Node]:
        """Look again, as an earlier step may have rebooted a node, or have left it nothing to reboot for."""

        async def is_due(node: observing.Node) -> bool:
            async with client.connect(self.dial(node)) as live:
                return due_reboots.is_due(self.dialer.workspace.project, node.name, await live.boot_id())

        return [node for node in nodes if asking.ask_one(node, is_due)]

    def _roll_out(self, step: steps.Step) -> None:
        if step.kind is not _Kind.INSTALL:
            # An earlier run may have stopped at a node that needs no more. It must be well before others go.
            awaited = {node for each in self.plan.steps if not each.done for node in each.nodes}
            for_planes = any(node.controlplane for node in step.nodes)
            finished = (node for node in self.plan.nodes if node.running and node not in awaited)
            self._wait_until_well([node for node in finished if node.controlplane or not for_planes])
        rows = self._roll(step, self.options, self._voice)
        if any(row.error for row in rows):
            raise errors.ProblemsError(
                [each for row in rows if row.error for each in row.label(row.error.problems)]
            )
        if step.kind is _Kind.INSTALL:
            self._wait_until_well(step.nodes, with_etcd=self.plan.has_etcd, is_needed=True)

    def _wait_until_well(
        self, nodes: Sequence[observing.Node], *, with_etcd: bool = False, is_needed: bool = False
    ) -> None:
        """Wait for nodes to be up and healthy. With the health check skipped, only those that are needed must be up."""
        checks_health = gates.Gate.HEALTH not in self.options.skipped
        if not nodes or not (checks_health or is_needed):
            return
        dialer, chosen = self._choose(nodes)

        async def wait(each: selection.Node) -> None:
            async def probe(live: client.Node) -> str:
                state = await health.read(live)
                if not checks_health:
                    return "" if state.up else f"its stage is `{state.stage}`"
                complaint = state.complaint or "it has not joined etcd" * (with_etcd and state.awaits_etcd)
                if complaint:
                    self._voice.say_once(f"{each.name}: waiting for it to be healthy")
                return complaint

            await watch.wait_until([dialer.target(each.address, each.file)], probe, self.options.timeout)

        named = selection.list_nodes(dialer, chosen.files)
        failed = [
            problem
            for each, error in zip(named, asking.ask_all(named, wait), strict=True)
            if error
            for problem in results.Row(each.name, each.address).label(error.problems)
        ]
        if failed:
            raise errors.ProblemsError(failed)

    def _update_proxy(self, plane: observing.Node) -> None:
        target, proxy = self.dial(plane), find_proxy(plane)
        assert proxy is not None

        async def probe(_: client.Node) -> str:
            return await kube_proxy.update(self.access, target, proxy.name)

        asking.ask_one(
            [target], functools.partial(watch.wait_until, probe=probe, seconds=self.options.timeout)
        )

    def _sync_manifests(self) -> None:
        """Plan again, as the cluster has changed. What would be deleted beyond the first plan needs its own yes."""
        workspace = self._open({}).workspace
        self._wait_for_kubernetes()
        planned, agreed = manifests.plan(workspace, self.access), self.plan.manifests
        self._ui.warn(planned.warnings)
        known = {(step.action, step.identity) for step in agreed.steps} if agreed else set()
        unseen = dataclasses.replace(
            planned, steps=[s for s in planned.steps if (s.action, s.identity) not in known]
        )
        self._ui.show(unseen.text, result=False)
        manifests.confirm(unseen, self._voice)
        manifests.carry_out(planned, workspace, self.access, self._voice)

    def _wait_for_kubernetes(self) -> None:
        start = time.monotonic()
        while True:
            try:
                return asking.ask_one(self.access, _ping)
            except kube.SilenceError:
                if (elapsed := time.monotonic() - start) >= self.options.timeout:
                    raise
                self._voice.say_once("waiting for Kubernetes to answer")
                time.sleep(watch.choose_pause(elapsed, self.options.timeout))


async def _ping(access: kubernetes.Access) -> None:
    async with access.connect():
        pass
