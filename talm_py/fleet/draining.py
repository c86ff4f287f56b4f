"""Move the workloads off a node before it goes down, and let them back afterwards."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from .. import errors
from ..api import client as talos
from ..api import target as targets
from ..api import wire
from ..kube import model, nodes
from . import asking, dialling, kubernetes, results, survey, watch
from . import guard as guards
from . import ui as uis

if TYPE_CHECKING:
    from ..kube import client

_T = TypeVar("_T")
_Result = results.Result
# After these the node runs what it ran before, so it may have its workloads back.
_AS_BEFORE = (_Result.UNTOUCHED, _Result.STAGED, _Result.FAILED, _Result.ROLLED_BACK)
_SKIP = "--no-drain goes on without a drain"
_NAMED_PODS = 5


@dataclass(frozen=True, kw_only=True)
class Options:
    """Whether to drain, and for how many seconds. With `required`, silence of Kubernetes is a refusal."""

    enabled: bool = True
    timeout: float = 300.0
    required: bool = False


DEFAULT = Options()


class Drainer:
    """Drains the nodes of one run. `near` are those nodes, and one may take `wait` seconds to be Ready again.

    Without `awaits_ready`, a cordon is lifted as soon as Kubernetes answers.
    """

    def __init__(
        self,
        dialer: dialling.Dialer,
        options: Options,
        ui: uis.UI,
        near: Sequence[targets.Target] = (),
        *,
        wait: float = 600.0,
        awaits_ready: bool = True,
    ) -> None:
        self._options, self._ui, self._wait, self._awaits_ready = options, ui, wait, awaits_ready
        self._access = kubernetes.Access(dialer, near=near)
        self._leftovers: dict[str, model.Object] | None = None if options.enabled else {}

    @contextlib.asynccontextmanager
    async def drained(self, node: survey.Candidate, check: Callable[[], Awaitable[_T]]) -> AsyncIterator[_T]:
        """Drain a node for a block that reboots it, and afterwards wait for Ready and lift our cordon.

        `check` raises if the node may not go down. It runs before the drain, and again after, as that can take
        minutes. The block gets its result.
        """
        checked, row = await check(), node.row
        found = await self._find(row, lambda: read_node_name(node.target))
        if found is None:
            yield checked
            return
        name = found["metadata"]["name"]
        async with self._cordoned(found, row):
            yield await check()
            # A node that comes back under another name leaves a Node that is never Ready again.
            returns = nodes.was_ready(found) and await read_node_name(node.target) == name
            await self._let_back(name, row, ready=returns, old_boot=nodes.boot_id(found))

    async def drain(self, name: str, row: results.Row) -> None:
        """Drain a Node that is to be removed, alive or dead. It stays cordoned, unless the drain fails."""

        async def given() -> str:
            return name

        if found := await self._find(row, given):
            async with self._cordoned(found, row):
                pass

    async def delete(self, name: str, row: results.Row) -> bool:
        """Delete a Node, and return whether it is gone. Its kubelet must have stopped, or it registers again."""
        try:
            async with self._access.connect() as api:
                await api.delete(model.NODE, name)
        except errors.TalmError as error:
            if self._options.required:
                raise
            row.warn(
                f"its Node was not deleted from Kubernetes: {error}", f"run `kubectl delete node {name}`"
            )
            return False
        return True

    def list_cordons(self) -> list[str]:
        """Name the Nodes that an earlier run left cordoned; none if Kubernetes does not answer."""
        return asking.ask_one(self, Drainer._list_leftovers)

    def lift_cordons(self, among: Sequence[survey.Candidate] | None = None) -> list[str]:
        """Lift the cordons that an earlier run left, on all Nodes or `among` some, and return those Nodes' names."""
        names = self.list_cordons() if among is None or among else []
        if names and among:
            chosen = asking.ask_all([each.target for each in among], read_node_name)
            names = [name for name in names if name in chosen]
        rows = [results.Row(name, "") for name in names]
        for row, answer in zip(
            rows, asking.ask_all(rows, lambda row: self._lift(row.name, row)), strict=True
        ):
            if isinstance(answer, errors.TalmError):
                raise errors.ProblemsError(row.label(answer.problems))
        return names

    async def lift_cordon(self, node: survey.Candidate) -> None:
        """Lift the cordon that an earlier run left on a node, which this run has changed without a reboot."""
        if (names := await self._list_leftovers()) and (name := await read_node_name(node.target)) in names:
            await self._lift(name, node.row)

    async def _list_leftovers(self) -> list[str]:
        if self._leftovers is None:
            found = []
            with contextlib.suppress(errors.TalmError):
                async with self._access.connect() as api:
                    found = await api.list_objects(model.NODE)
            self._leftovers = {each["metadata"]["name"]: each for each in found if nodes.has_our_cordon(each)}
        return list(self._leftovers)

    async def _lift(self, name: str, row: results.Row) -> None:
        """Lift a leftover cordon, once the Node is Ready if it was so before."""
        assert self._leftovers is not None
        self._ui.say(f"{row.name}: an earlier run left it cordoned")
        try:
            await self._let_back(name, row, ready=nodes.was_ready(self._leftovers.pop(name)))
        except errors.TalmError as error:
            raise errors.TalmError(f"it stays cordoned: {error}", hint=_explain_lifting(name)) from None

    async def _find(self, row: results.Row, read_name: Callable[[], Awaitable[str]]) -> model.Object | None:
        """Return the Node to drain, or None if there is to be no drain."""
        if not self._options.enabled:
            return None
        try:
            async with self._access.connect() as api:
                name = await read_name()
                found = await api.get(model.NODE, name) if name else None
        except model.KubeError as error:
            hint = "; ".join([*error.hints, _SKIP])
            if self._options.required:
                raise errors.TalmError(f"it cannot be drained: {error}", hint=hint) from None
            self._warn(row, f"not drained, as Kubernetes does not answer: {error}", hint)
            return None
        if found is None:
            self._ui.say(f"{row.name}: Kubernetes has no Node `{name}`, so there is nothing to drain")
        return found

    @contextlib.asynccontextmanager
    async def _cordoned(self, node: model.Object, row: results.Row) -> AsyncIterator[None]:
        """Cordon and drain. If that or the block fails, even by Ctrl-C, lift our cordon or say that it stays."""
        name = node["metadata"]["name"]
        try:
            await self._evict_all(name, row, alive=nodes.is_ready(node))
            yield
        except BaseException:
            stays = nodes.has_our_cordon(node) or not nodes.is_cordoned(node)
            try:
                if stays and row.result in _AS_BEFORE:
                    with contextlib.suppress(errors.TalmError):
                        async with self._access.connect() as api:
                            await self._uncordon(api, name, row)
                        stays = False
            finally:
                if stays:
                    row.warn("it stays cordoned", _explain_lifting(name))
            raise

    async def _evict_all(self, name: str, row: results.Row, *, alive: bool) -> None:
        """Evict the pods and wait until they are gone. Only a kubelet that is `alive` can finish them off."""
        first: set[str] | None = None

        async def evict(api: "client.Client") -> str:
            nonlocal first
            await nodes.set_cordon(api, name, cordoned=True)
            pods = await nodes.list_workloads(api, name)
            if first is None:
                # A pod that tolerates the cordon comes back at once, so only these count.
                first = {pod["metadata"]["uid"] for pod in pods}
                self._ui.say(f"{row.name}: cordoned; evicting {len(pods)} pod{'s' * (len(pods) != 1)}")
                if lost := list(map(nodes.name_pod, filter(nodes.is_unmanaged, pods))):
                    self._warn(row, f"no controller will start these pods again: {', '.join(lost)}")
            reasons = [(pod, await nodes.evict(api, pod)) for pod in pods if pod["metadata"]["uid"] in first]
            left = [
                f"pod {nodes.name_pod(pod)} ({reason or 'it is still terminating'})"
                for pod, reason in sorted(reasons, key=lambda each: not each[1])
                if reason or alive
            ]
            more = [f"and {len(left) - _NAMED_PODS} more"] if len(left) > _NAMED_PODS else []
            return ", ".join(left[:_NAMED_PODS] + more)

        try:
            left = await self._repeat(evict, self._options.timeout)
        except model.StatusError as error:
            raise errors.TalmError(
                f"the drain failed: {error}", hint="; ".join([*error.hints, _SKIP])
            ) from None
        if left:
            message = f"the drain timed out after {watch.format_seconds(self._options.timeout)}: {left}"
            raise errors.TalmError(message, hint=f"make room elsewhere, or raise --drain-timeout; {_SKIP}")

    async def _let_back(self, name: str, row: results.Row, *, ready: bool, old_boot: str = "") -> None:
        """Wait until the Node is `ready`, if it should be, and lift our cordon."""

        async def finish(api: "client.Client") -> str:
            node = await api.get(model.NODE, name)
            if node and ready and self._awaits_ready:
                # Kubernetes takes most of a minute to miss a node, so Ready may be left from before the reboot.
                if old_boot and nodes.boot_id(node) == old_boot:
                    return "its kubelet has not reported since the reboot"
                if not nodes.is_ready(node):
                    return "its Node is not Ready"
            await self._uncordon(api, name, row)
            return ""

        if reason := await self._repeat(finish, self._wait):
            row.record(_Result.UNHEALTHY, f"{row.result.value}, but {reason}")
            message = f"gave up after {watch.format_seconds(self._wait)}: {reason}"
            raise errors.TalmError(message, hint=f"see `kubectl describe node {name}`")

    async def _uncordon(self, api: "client.Client", name: str, row: results.Row) -> None:
        if await nodes.set_cordon(api, name, cordoned=False):
            self._ui.say(f"{row.name}: uncordoned")

    async def _repeat(self, step: Callable[["client.Client"], Awaitable[str]], seconds: float) -> str:
        """Repeat a step until it has no complaint, and return its last one if `seconds` pass first.

        Each try connects anew, as the API server that answered may be the one that goes down.
        """
        start = time.monotonic()
        while True:
            last = time.monotonic() - start >= seconds
            try:
                async with self._access.connect() as api:
                    complaint = await step(api)
            except model.SilenceError as error:
                complaint = f"Kubernetes does not answer: {error}"
            if last or not complaint:
                return complaint
            await asyncio.sleep(watch.choose_pause(time.monotonic() - start, seconds))

    def _warn(self, row: results.Row, message: str, hint: str | None = None) -> None:
        """Warn now, while the user can still stop the run, and in the node's row."""
        row.warn(message, hint)
        self._ui.warn(row.warnings[-1:])


def for_rollout(
    dialer: dialling.Dialer,
    options: Options,
    guard: guards.Guard,
    candidates: Sequence[survey.Candidate],
    *,
    wait: bool = True,
) -> Drainer:
    """Make a rollout's drainer. One that does not `wait` drains nothing, as nobody would lift the cordon."""
    if options.enabled and not wait:
        options = replace(options, enabled=False)
        guard.ui.say("With --wait=false, talm-py does not drain the node.")
    near = [each.target for each in candidates]
    return Drainer(dialer, options, guard.ui, near, wait=guard.timing.wait, awaits_ready=guard.checks_health)


async def read_node_name(target: targets.Target) -> str:
    """Ask a node what Kubernetes calls it. That is empty until it has a host name."""
    async with talos.connect(target) as node:
        found = await node.get(*wire.NODE_NAME)
    return str(found.spec.get("nodename") or "") if found and isinstance(found.spec, dict) else ""


def _explain_lifting(name: str) -> str:
    return f"running this again lifts the cordon, as does `kubectl uncordon {name}`"
