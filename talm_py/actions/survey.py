"""Ask many nodes the same thing at once, so that one that fails does so alone."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

from .. import errors
from ..compose import layers
from ..fleet import dialling
from ..project import nodefile

_T = TypeVar("_T")
_AT_ONCE = 64


class Subject(NamedTuple):
    """A node's address, and the file that named it."""

    address: str
    file: nodefile.NodeFile | None = None


def subjects(dialer: dialling.Dialer, files: Sequence[nodefile.NodeFile]) -> list[Subject]:
    """--nodes redirects a single file. Among several it picks, as each file describes its own machine."""
    if len(files) < 2:
        file = files[0] if files else None
        return [Subject(address, file) for address in dict.fromkeys(dialer.nodes(file))]
    wanted = dialer.options.nodes
    if not wanted:
        return [Subject(address, file) for file in files for address in dialer.nodes(file)]
    owners = {address: file for file in files if file.modeline for address in file.modeline.nodes}
    return [Subject(address, owners.get(address)) for address in dict.fromkeys(wanted)]


def is_controlplane(file: nodefile.NodeFile) -> bool:
    """By what the file says, so it needs no secrets and no render."""
    written = layers.Layer(layers.Role.OWN, file.body_documents() + file.own_documents())
    declared = layers.machine_type([written])
    if declared is None:
        return bool(file.modeline and any("controlplane" in name for name in file.modeline.templates))
    return declared.text in ("controlplane", "init")


def control_planes(dialer: dialling.Dialer, files: Sequence[nodefile.NodeFile]) -> list[Subject]:
    """Those among the files. Nodes that the user named outright are taken at their word."""
    if dialer.options.nodes or not files:
        return subjects(dialer, files)
    if chosen := list(filter(is_controlplane, files)):
        return subjects(dialer, chosen)
    hint = "pass -f with a control plane's node file, or --nodes"
    raise errors.TalmError("this needs a control plane, and none is selected", hint=hint)


def ask(
    asked: Sequence[Subject], question: Callable[[Subject], Awaitable[_T]]
) -> list[_T | errors.TalmError]:
    """The answers, in the order asked."""

    async def one(subject: Subject, slots: asyncio.Semaphore) -> _T | errors.TalmError:
        async with slots:
            try:
                return await question(subject)
            except errors.TalmError as error:
                return error

    async def every() -> list[_T | errors.TalmError]:
        slots = asyncio.Semaphore(_AT_ONCE)
        return await asyncio.gather(*(one(subject, slots) for subject in asked))

    return asyncio.run(every())
