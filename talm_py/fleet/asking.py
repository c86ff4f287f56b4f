"""The one way to ask nodes something: many at once, so that one that fails does so alone."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from .. import errors
from ..api import failures

_Node = TypeVar("_Node")
_Answer = TypeVar("_Answer")
AT_ONCE = 64


class SkippedError(errors.TalmError):
    """A node gave no answer, and the user has said to go on without it. Its problem is to be shown as a warning."""

    def __init__(self, silence: failures.ApiError) -> None:
        self.reason = silence.problems[0].message.removeprefix(f"{silence.node}: ")
        super().__init__(f"skipped {silence.node}: {self.reason}")


def ask_all(
    nodes: Iterable[_Node],
    question: Callable[[_Node], Awaitable[_Answer]],
    on_answer: Callable[[], None] = lambda: None,
    *,
    skip_unreachable: bool = False,
) -> list[_Answer | errors.TalmError]:
    """Run `question` for every node, `AT_ONCE` at a time, and return each answer or error in the order asked.

    A node is whatever `question` needs to dial one: an address, a node file, a plan. With `skip_unreachable`, the
    error of a node that gives no answer is a SkippedError, unless none answers: there is then nothing to go on with.
    """
    slots = asyncio.Semaphore(AT_ONCE)

    async def ask(node: _Node) -> _Answer | errors.TalmError:
        answer: _Answer | errors.TalmError
        async with slots:
            try:
                answer = await question(node)
            except errors.TalmError as error:
                answer = error
        on_answer()
        return answer

    async def ask_each() -> list[_Answer | errors.TalmError]:
        return await asyncio.gather(*map(ask, nodes))

    answers = asyncio.run(ask_each())
    if not skip_unreachable or all(map(failures.is_silence, answers)):
        return answers
    return [
        SkippedError(each) if isinstance(each, failures.ApiError) and failures.is_silence(each) else each
        for each in answers
    ]


def ask_one(node: _Node, question: Callable[[_Node], Awaitable[_Answer]]) -> _Answer:
    """Run `question` for one node, and return its answer or raise its error."""
    [answer] = ask_all([node], question)
    if isinstance(answer, errors.TalmError):
        raise answer
    return answer
