"""Read a node's stream of events."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any, Literal

from google.protobuf import message as protobuf

from . import failures, model, transport, wire
from . import target as targets

_Action = Literal["start", "stop", ""]
_SEQUENCE_ACTIONS: dict[int, _Action] = {1: "start", 2: "stop"}
_FAILURES = {failure.value: failure for failure in model.Failure}


@contextlib.asynccontextmanager
async def subscribe(
    target: targets.Target, seconds: float, *, past: bool = False
) -> AsyncIterator[asyncio.Queue[model.Event | None]]:
    """Yield a queue of the node's events for up to `seconds`, in which None marks the end of the stream.

    It yields once the node has greeted us, so no later event is missed. With `past`, this boot's earlier ones
    come first.
    """
    queue = asyncio.Queue[model.Event | None]()
    greeted = asyncio.get_running_loop().create_future()

    def receive(reply: Any) -> None:
        if not greeted.done():
            greeted.set_result(None)
        if event := _decode(reply):
            queue.put_nowait(event)

    # A connection of its own, as a call that times out closes the one that it used.
    link = transport.Transport(target)
    fields = {"tail_events": -1 if past else 0}
    stream = asyncio.create_task(
        link.call(wire.EVENTS, fields, repeatable=False, timeout=seconds + target.timeout, on_reply=receive)
    )
    stream.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        patience = target.timeout + target.connect_timeout * len(target.routes())
        await asyncio.wait([greeted, stream], timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        if not greeted.done():
            if stream.done():
                stream.result()
            raise failures.NoReplyError(target.node, wire.EVENTS.name, "the stream did not start")
        yield queue
    finally:
        stream.cancel()
        await asyncio.gather(stream, return_exceptions=True)
        link.close()


def _decode(reply: Any) -> model.Event | None:
    """Return the event in a reply, or None for one of a kind that we do not follow."""
    kind, actor = reply.data.type_url.removeprefix(wire.EVENT_TYPE_PREFIX), reply.actor_id
    if kind not in ("SequenceEvent", "TaskEvent", "RestartEvent"):
        return None
    try:
        body = wire.message(kind).FromString(reply.data.value)
    except protobuf.DecodeError:
        return None
    if kind == "RestartEvent":
        return model.Event(kind="restart", actor=actor)
    if kind == "TaskEvent":
        return model.Event(
            kind="task", actor=actor, name=body.task, action="stop" if body.action else "start"
        )
    return model.Event(
        kind="sequence",
        actor=actor,
        name=body.sequence,
        action=_SEQUENCE_ACTIONS.get(body.action, ""),
        failure=_FAILURES.get(body.error.code, model.Failure.FATAL) if body.HasField("error") else None,
        message=failures.scrub(body.error.message),
    )
