"""Send one call to one node: deadlines, fail-over, safe retries and the cap on replies."""

import asyncio
import collections
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

import h2.exceptions
from google.protobuf import message as protobuf
from grpclib import const, exceptions

from . import dial, failures, wire
from . import target as targets

_Code = failures.Code
_LOST = (exceptions.StreamTerminatedError, h2.exceptions.H2Error, OSError)


class Transport:
    """The connections to one node, one for each of its routes, opened as they are needed."""

    def __init__(self, target: targets.Target) -> None:
        self.target = target
        self._routes = target.routes()
        self._connections: dict[targets.Route, dial.Connection] = {}
        self._dialling = collections.defaultdict[targets.Route, asyncio.Lock](asyncio.Lock)
        self._failed_dials: dict[targets.Route, failures.ConnectError] = {}

    @property
    def source(self) -> str:
        """Our own address on an open connection; empty if there is none."""
        return next((each.source for each in self._connections.values() if each.alive), "")

    def close(self) -> None:
        """Close every connection."""
        while self._connections:
            self._connections.popitem()[1].close()

    async def call(
        self,
        method: wire.Method,
        fields: dict[str, Any],
        *,
        repeatable: bool,
        timeout: float | None = None,
        done_if_repeated: failures.Code | None = None,
        on_reply: Callable[[Any], None] | None = None,
    ) -> list[Any]:
        """Send a request over the first route that works, and return the reply's messages.

        A request that may have arrived is sent again only if it is `repeatable`. The status `done_if_repeated` then
        means that the first one took effect. `on_reply` takes each message as it arrives, and none is returned.
        """
        request = wire.message(method.request)(**fields)
        waiting = collections.deque(self._routes)
        refusals: list[failures.ConnectError] = []
        unanswered: failures.NoReplyError | None = None
        while waiting:
            route = waiting.popleft()
            try:
                replies = await self._attempt(
                    route, method, request, timeout or self.target.timeout, on_reply
                )
            except failures.ConnectError as error:
                refusals.append(error)
            except failures.NoReplyError as error:
                if not repeatable:
                    raise
                if unanswered is None and not error.timed_out:
                    waiting.append(route)  # a broken connection earns one fresh one
                unanswered = error
            except failures.StatusError as error:
                if unanswered and error.code is done_if_repeated:
                    return []
                raise
            else:
                self._routes.sort(key=lambda other: other != route)  # later calls start with what worked
                return replies
        raise unanswered or _combined(refusals)

    async def transfer(
        self, method: wire.Method, requests: Iterable[dict[str, Any]], on_reply: Callable[[Any], object]
    ) -> None:
        """Send or receive a stream of any length, once, over the route that last worked.

        The deadline and the cap apply to each message, and not to the whole.
        """
        route, timeout = self._routes[0], self.target.timeout
        connection = await self._connection(route)

        async def exchange() -> list[Any]:
            async with asyncio.timeout(timeout) as deadline, _open(connection, route, method, None) as stream:
                now = asyncio.get_running_loop().time
                for fields in requests:
                    await stream.send_message(wire.message(method.request)(**fields), end=not method.uploads)
                    deadline.reschedule(now() + timeout)
                if method.uploads:
                    await stream.end()
                renew_cap = self._cap(stream._stream, method)
                async for reply in stream:
                    self._check_reply(route, method, reply)
                    on_reply(reply)
                    renew_cap()
                    deadline.reschedule(now() + timeout)
            return []

        await self._explain(connection, route, method, timeout, exchange())

    async def _connection(self, route: targets.Route) -> dial.Connection:
        earlier = self._failed_dials.get(route)
        async with self._dialling[route]:
            # Concurrent calls share one failed dial, and do not each wait out its timeout in turn.
            if (latest := self._failed_dials.get(route)) and latest is not earlier:
                raise latest
            if route in self._connections and not self._connections[route].alive:
                self._connections.pop(route).close()
            if route not in self._connections:
                try:
                    self._connections[route] = await dial.dial(self.target, route.endpoint)
                except failures.ConnectError as error:
                    error.of_endpoint = route.forward_to is not None
                    self._failed_dials[route] = error
                    raise
            return self._connections[route]

    async def _attempt(
        self,
        route: targets.Route,
        method: wire.Method,
        request: Any,
        timeout: float,
        on_reply: Callable[[Any], None] | None,
    ) -> list[Any]:
        connection = await self._connection(route)
        exchange = self._exchange(connection, route, method, request, timeout, on_reply)
        replies = await self._explain(connection, route, method, timeout, exchange)
        for reply in replies:
            self._check_reply(route, method, reply)
        return replies

    async def _explain(
        self,
        connection: dial.Connection,
        route: targets.Route,
        method: wire.Method,
        timeout: float,
        exchange: Coroutine[Any, Any, list[Any]],
    ) -> list[Any]:
        """Run an exchange, and turn each way in which it can fail into an ApiError."""
        node = self.target.node
        try:
            # grpclib ends a broken call by cancelling its task, and never takes that back. In the caller's
            # task, a timeout around this call would later end in a CancelledError.
            return await asyncio.create_task(exchange)
        except exceptions.GRPCError as error:
            raise self._status(route, method, _Code(error.status.value), error.message or "") from None
        except TimeoutError:
            connection.close()
            reason = f"timed out after {timeout:g} s"
            raise failures.NoReplyError(node, method.name, reason, timed_out=True) from None
        except _LOST:
            connection.close()
            raise failures.NoReplyError(node, method.name, "the connection was lost") from None
        except (protobuf.DecodeError, NotImplementedError, AssertionError):
            # grpclib raises the last two for a compressed message and for a cut one.
            raise failures.BadReplyError(node, f"the reply to {method.name} cannot be decoded") from None

    def _check_reply(self, route: targets.Route, method: wire.Method, reply: Any) -> None:
        for entry in getattr(reply, "messages", [reply]):
            if (metadata := getattr(entry, "metadata", None)) and metadata.error:
                code = metadata.status.code
                known = _Code(code) if 0 < code <= max(_Code) else _Code.UNKNOWN
                raise self._status(route, method, known, metadata.status.message or metadata.error)

    async def _exchange(
        self,
        connection: dial.Connection,
        route: targets.Route,
        method: wire.Method,
        request: Any,
        timeout: float,
        on_reply: Callable[[Any], None] | None,
    ) -> list[Any]:
        async with _open(connection, route, method, timeout) as stream:
            await stream.send_message(request, end=True)
            self._cap(stream._stream, method)
            replies: list[Any] = []
            async for reply in stream:
                (on_reply or replies.append)(reply)
            return replies

    def _cap(self, stream: Any, method: wire.Method) -> Callable[[], None]:
        """Refuse a reply by its announced length, before it is buffered, as grpclib has no size limit.

        Returns the function that starts the count anew.
        """
        receive, left = stream.recv_data, wire.MAX_MESSAGE

        async def capped(size: int) -> Any:
            nonlocal left
            left -= size
            if left < 0:
                message = f"the reply to {method.name} is larger than {wire.MAX_MESSAGE >> 20} MiB"
                raise failures.BadReplyError(self.target.node, message)
            return await receive(size)

        def renew() -> None:
            nonlocal left
            left = wire.MAX_MESSAGE

        stream.recv_data = capped
        return renew

    def _status(
        self, route: targets.Route, method: wire.Method, code: failures.Code, text: str
    ) -> failures.ApiError:
        node, unreachable = self.target.node, failures.Cause.UNREACHABLE
        if route.forward_to and code is _Code.PERMISSION_DENIED and "forwarding" in text:
            message = f"{route.endpoint} does not forward requests"
            return failures.ConnectError(node, unreachable, message, hint="endpoints must be control planes")
        if route.forward_to and code is _Code.UNAVAILABLE and "error while dialing" in text.lower():
            hint = "check that the node is up, and has that address"
            return failures.ConnectError(node, unreachable, f"{route.endpoint} cannot reach it", hint=hint)
        if route.forward_to and code is _Code.UNAVAILABLE and "authentication handshake failed" in text:
            return _explain_failed_handshake(node, route.endpoint, text)
        if code in (_Code.UNAVAILABLE, _Code.DEADLINE_EXCEEDED, _Code.CANCELLED):
            reason = failures.scrub(text) or code.name.lower().replace("_", " ")
            return failures.NoReplyError(node, method.name, reason, timed_out=code is _Code.DEADLINE_EXCEEDED)
        return failures.StatusError(node, method.name, code, text, hint=self._hint(code, text))

    def _hint(self, code: failures.Code, text: str) -> str | None:
        if code not in (_Code.UNIMPLEMENTED, _Code.PERMISSION_DENIED):
            return None
        if "is not supported" in text and code is _Code.PERMISSION_DENIED:
            return "the node does not know this resource type or namespace; its Talos may be too old"
        if self.target.maintenance:
            return "a node in maintenance mode does not offer this; apply a config first"
        if code is _Code.PERMISSION_DENIED:
            return "the talosconfig's certificate lacks the role for this; os:admin may do everything"
        return "this Talos release, or a node of this role, does not offer the call"


def _open(
    connection: dial.Connection, route: targets.Route, method: wire.Method, timeout: float | None
) -> Any:
    return connection.request(
        method.path,
        const.Cardinality[method.cardinality],
        wire.message(method.request),
        wire.message(method.reply),
        timeout=timeout,
        metadata={"node": route.forward_to} if route.forward_to else None,
    )


def _explain_failed_handshake(node: str, endpoint: targets.Address, text: str) -> failures.ConnectError:
    """Explain why an endpoint made no TLS connection to the node. It has sent nothing on."""
    if "unknown authority" in text:
        message = f"{endpoint} does not trust it: it may be in maintenance mode, or have another CA"
        hint = "nothing was sent; a node in maintenance mode is reached only at its own address, with -i"
        return failures.ConnectError(node, failures.Cause.UNTRUSTED_BY_ENDPOINT, message, hint=hint)
    reason = failures.scrub(text.partition("handshake failed")[2].strip(': "'))
    message = f"the TLS handshake of {endpoint} with it failed: {reason}"
    hint = "nothing was sent; check that the node is up, and the clocks of both"
    return failures.ConnectError(node, failures.Cause.UNREACHABLE, message, hint=hint)


def _combined(refusals: list[failures.ConnectError]) -> failures.ConnectError:
    """Merge the endpoints' refusals into one error, under the cause that says most."""
    ranked = sorted(
        refusals, key=lambda error: (error.cause is failures.Cause.UNREACHABLE, error.of_endpoint)
    )
    combined = failures.ConnectError(ranked[0].node, ranked[0].cause, "")
    combined.problems = tuple(dict.fromkeys(error.problems[0] for error in ranked))
    combined.args, combined.of_endpoint = ranked[0].args, ranked[0].of_endpoint
    return combined
