"""Find the project's Kubernetes, and connect to it.

async with kubernetes.Access(dialer).connect() as api:
    nodes = await api.list_objects(kube.NODE)
"""

import asyncio
import contextlib
import ipaddress
import pathlib
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from .. import errors
from ..api import client as talos
from ..api import target as targets
from ..kube import kubeconfig as kubeconfigs
from ..kube import model
from ..project import files
from ..yamltree import reader
from . import credentials, dialling, selection

if TYPE_CHECKING:
    from ..kube import client

API_PORT = 6443
_T = TypeVar("_T")
_HINT = (
    "see `talm-py status`; if Kubernetes is reached at another address, make that the `server` in kubeconfig"
)


class Access:
    """The way to a cluster's Kubernetes, which is worked out at the first connection.

    A given `kubeconfig` is used as it is. Otherwise a control plane issues credentials, which stay in memory, or else
    the project's kubeconfig has them. `near` are the nodes that the command acts on.
    """

    def __init__(
        self,
        dialer: dialling.Dialer,
        kubeconfig: pathlib.Path | None = None,
        near: Sequence[targets.Target] = (),
    ) -> None:
        self._dialer, self._given, self._near = dialer, kubeconfig, near
        self._way: tuple[kubeconfigs.Context, list[str]] | None = None

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator["client.Client"]:
        """Connect to the first API server that is ready. Raises `kube.model.SilenceError` if none is."""
        context, servers = self._way = self._way or await self._find_way()
        if not servers:
            message = "the nodes are reached on loopback, and no address of Kubernetes is"
            raise model.SilenceError(message, hint=_HINT)
        from ..kube import client

        async def check(api: client.Client) -> client.Client:
            await api.check()
            return api

        async with contextlib.AsyncExitStack() as stack:
            clients = [client.Client(context, server, self._dialer.options.timeout) for server in servers]
            for each in clients:
                stack.push_async_callback(each.aclose)
            yield await _take_first(map(check, clients))

    async def _find_way(self) -> tuple[kubeconfigs.Context, list[str]]:
        if self._given:
            name = files.display_path(self._given)
            given = self._read(
                reader.load_data(files.read(self._given, name), name), name, self._given.parent
            )
            return given, [given.server]
        planes = self._list_control_planes()
        dialled = _list_dialled(self._near or planes)
        # Behind a tunnel, the addresses that the cluster has for itself lead somewhere else, if anywhere.
        tunnelled = any(_is_loopback(each.host) for each in dialled)
        if tunnelled:
            planes = [plane for plane in planes if all(_is_loopback(x.host) for x in _list_dialled([plane]))]
        found = await self._find_credentials(planes)
        beside = {each: f"https://{each._replace(port=API_PORT)}" for each in _list_dialled(planes)}
        servers = list(dict.fromkeys([*(each.server for each in found), *beside.values()]))
        if tunnelled:
            # A tunnel that moves Talos's port does not keep that of Kubernetes.
            moved = {server for each, server in beside.items() if each.port != targets.DEFAULT_PORT}
            servers = [
                each for each in servers if _is_loopback(kubeconfigs.host_of(each)) and each not in moved
            ]
        return found[0], servers

    async def _find_credentials(self, planes: Sequence[targets.Target]) -> list[kubeconfigs.Context]:
        """Return a control plane's kubeconfig and the project's, or the one that can be had."""

        async def fetch(target: targets.Target) -> kubeconfigs.Context:
            async with talos.connect(target) as node:
                return self._read(reader.load_data(await node.kubeconfig(), target.node), target.node)

        workspace, path = self._dialer.workspace, self._dialer.workspace.project.kubeconfig
        found, reasons = [], []
        try:
            found += [await _take_first(map(fetch, planes))] if planes else []
        except errors.TalmError as error:
            reasons.append(str(error))
        try:
            if data := credentials.read(workspace, path):
                found.append(self._read(data, workspace.project.name_of(path), path.parent))
        except errors.TalmError as error:
            reasons.append(str(error))
        if not found:
            message = f"there are no credentials for Kubernetes: {'; '.join(reasons) or 'no control plane is known'}"
            raise model.SilenceError(
                message, hint="an admin's `talm-py kubeconfig` saves them in the project"
            )
        return found

    def _read(self, data: object, file: str, folder: pathlib.Path = pathlib.Path()) -> kubeconfigs.Context:
        context = kubeconfigs.read(data, file, folder)
        self._dialer.workspace.redactor.add(context.secrets)
        return context

    def _list_control_planes(self) -> list[targets.Target]:
        """List those of the node files, and the endpoints, which are control planes as a rule."""
        dialer = self._dialer.with_options(nodes=(), insecure=False, fingerprints=())
        workspace, found = dialer.workspace, []
        for path in workspace.node_paths():
            # A broken file of another node must not stop this command.
            with contextlib.suppress(errors.TalmError):
                if selection.is_controlplane(file := workspace.node_file(path)):
                    named = [dialer.target(each, file) for each in selection.addresses_of(dialer, file)]
                    found += [target for target in named if target.routes()]  # raises for a bad address
        if not found:
            ends = [each for target in self._near for each in target.endpoints or [target.node]]
            ends = ends or [*(dialer.options.endpoints or dialling.endpoints_of(dialer.credentials))]
            found = [dialer.with_options(endpoints=(each,)).target(each) for each in dict.fromkeys(ends)]
        return found


def _list_dialled(nodes: Iterable[targets.Target]) -> list[targets.Address]:
    return list(dict.fromkeys(route.endpoint for target in nodes for route in target.routes()))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _take_first(calls: Iterable[Awaitable[_T]]) -> _T:
    """Make the calls at once, so that a dead host costs no time, and return the first answer."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    failed: list[errors.TalmError] = []
    try:
        for task in asyncio.as_completed(tasks):
            try:
                return await task
            except errors.TalmError as error:
                failed.append(error)
    finally:
        for each in tasks:
            each.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    refusals = (each for each in failed if isinstance(each, model.KubeError))
    refusal = next((each for each in refusals if not isinstance(each, model.SilenceError)), None)
    raise refusal or model.SilenceError("; ".join(sorted(set(map(str, failed)))), hint=_HINT)
