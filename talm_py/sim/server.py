"""A machine's gRPC server: routing to other nodes, roles, and the faults that strike single calls."""

import asyncio
import functools
from typing import Any

from grpclib import const, exceptions, server

from .. import errors
from ..api import wire
from . import cluster as clusters
from . import events, faults, forwarding, refusals, service, watches
from . import listener as listeners
from . import machine as machines

_Code = refusals.Code
_Fault = faults.Fault
_MAINTENANCE_LIMIT = 4 * 1024 * 1024


class _Cut(Exception):
    """The connection breaks."""


class _Methods(dict[str, const.Handler]):
    def get(self, path: str, default: Any = None) -> const.Handler:
        # grpclib's own answer has no content type, which clients take for UNKNOWN.
        empty = wire.message("Empty")
        unknown = const.Handler(_unimplemented, const.Cardinality.STREAM_STREAM, empty, empty)
        return super().get(path, unknown)


async def _unimplemented(stream: Any) -> None:
    raise exceptions.GRPCError(const.Status.UNIMPLEMENTED, "the simulator does not serve this call")


class Server(server.Server):
    """The gRPC server of one listener. `peers` are all the listeners of the simulation, this one included."""

    def __init__(
        self, cluster: clusters.Cluster, listener: listeners.Listener, peers: list[listeners.Listener]
    ) -> None:
        super().__init__([])
        self._cluster, self._listener = cluster, listener
        self._forwarder = forwarding.Forwarder(listener, peers)
        self._mapping = _Methods()
        for method in service.HANDLERS:
            self._mapping[method.path] = const.Handler(
                functools.partial(self._call, method),
                const.Cardinality[method.cardinality],
                wire.message(method.request),
                wire.message(method.reply),
            )
        listener.start(self._protocol_factory)

    async def _call(self, method: wire.Method, stream: Any) -> None:
        if method.uploads:
            request = wire.message(method.request)(bytes=b"".join([piece.bytes async for piece in stream]))
        else:
            request = await stream.recv_message()
        transport = stream.peer._transport
        try:
            if self._listener.outdated(transport) or request is None:
                raise _Cut
            if self._listener.quiet or self._listener.filters_out(stream.peer.addr()[0], established=True):
                await _silence()
            for reply in await self._route(method, request, stream):
                await stream.send_message(wire.message(method.reply)(**reply))
            if method in (wire.EVENTS, wire.WATCH):
                name = stream.metadata.get("node") or stream.metadata.get("nodes", "")
                machine = await self._machine(name if self._listener.machine.configured else "")
                watch = events.watch if method is wire.EVENTS else watches.watch
                async for event in watch(self._cluster, machine, request):
                    await stream.send_message(wire.message(method.reply)(**event))
        except refusals.Refusal as refusal:
            raise exceptions.GRPCError(const.Status(refusal.code), refusal.text) from None
        except refusals.Hang:
            await _silence()
        except _Cut:
            transport.abort()
            await _silence()  # until grpclib notices, and cancels us

    async def _route(self, method: wire.Method, request: Any, stream: Any) -> list[service.Fields]:
        subject = (stream.peer.cert() or {}).get("subject", ())
        roles = [value for part in subject for key, value in part if key == "organizationName"]
        is_resource_call = method in (wire.GET, wire.LIST, wire.WATCH)
        configured = self._listener.machine.configured  # maintenance mode ignores both headers
        several = stream.metadata.getall("nodes", []) if configured else []
        if several and is_resource_call:
            raise refusals.Refusal(_Code.INVALID_ARGUMENT, "resources are read from one node at a time")
        entries: list[service.Fields] = []
        if not several:
            name = stream.metadata.get("node", "") if configured else ""
            entries = await self._ask(await self._machine(name), method, request, roles)
        for name in several:
            try:
                answers = await self._ask(await self._machine(name), method, request, roles)
                entries += [answer | {"metadata": {"hostname": name}} for answer in answers]
            except refusals.Refusal as refusal:
                status = {"code": refusal.code, "message": refusal.text}
                entries.append({"metadata": {"hostname": name, "error": refusal.text, "status": status}})
        return entries if method.streams or is_resource_call else [{"messages": entries}]

    async def _machine(self, name: str) -> machines.Machine:
        if (found := self._forwarder.reach(name)) is None:
            await _silence()
        assert found is not None
        return found

    async def _ask(
        self, machine: machines.Machine, method: wire.Method, request: Any, roles: list[str]
    ) -> list[service.Fields]:
        small = not machine.configured and not machine.release.one_api
        if not method.uploads and request.ByteSize() > (_MAINTENANCE_LIMIT if small else wire.MAX_MESSAGE):
            raise refusals.Refusal(_Code.RESOURCE_EXHAUSTED, "the message is too large")
        label = service.label(method, request)
        due = machine.faults.due(label)
        try:
            if _Fault.LATENCY in due:
                await asyncio.sleep(due[_Fault.LATENCY].seconds)
            if _Fault.DROP_REQUEST in due or not machine.powered:
                raise self._broken(machine)
            machine.calls.append(label)
            if _Fault.REFUSE in due:
                raise refusals.Refusal(due[_Fault.REFUSE].code, "refused by an injected fault")
            try:
                answers = service.handle(method, service.Call(self._cluster, machine, request, roles))
            except errors.TalmError as error:
                raise refusals.Refusal(_Code.UNKNOWN, str(error)) from None
            if _Fault.DROP_REPLY in due:
                raise self._broken(machine)
            return answers
        finally:
            if lasting := {fault for fault, injection in due.items() if injection.lasting}:
                machine.faults.lasting |= lasting
                machine.changed()

    def _broken(self, machine: machines.Machine) -> Exception:
        if machine is self._listener.machine:
            return _Cut()
        return refusals.Refusal(_Code.UNAVAILABLE, "the connection to the node broke")


async def _silence() -> None:
    await asyncio.Event().wait()
