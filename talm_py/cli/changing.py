"""Flags and output that the commands which change nodes share."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .. import errors
from . import state

if TYPE_CHECKING:
    from ..fleet import guard as guards
    from ..fleet import sequence
    from ..gates import model as gates

_F = TypeVar("_F", bound=Callable[..., Any])
_SKIPS = {
    "--skip-version-check": "Go on although the Talos versions do not fit.",
    "--skip-identity-check": "Go on although the machine is not the one in the recorded facts.",
    "--skip-secrets-check": "Go on although a CA, the cluster ID or an etcd encryption key changes.",
    "--skip-kubernetes-check": "Go on although the Kubernetes version is a step back, too far or unsupported.",
    "--skip-resource-validation": "Go on although the config names a link or disk that the node lacks.",
    "--skip-disk-check": "Install although the disk is not the recorded one, and do not ask about it.",
    "--allow-address-change": "Go on although the node loses its address or route, and look for it at the new one.",
    "--skip-quorum-check": "Go on although etcd would lose its quorum.",
    "--skip-health-check": "Do not wait for a node to be healthy before the next.",
    "--skip-etcd-check": "Go on although other control planes have etcd, or cannot be asked.",
}


class Duration(click.ParamType):  # type: ignore[type-arg]  # not generic in click 8.2
    """Gives seconds."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from ..talos import literals

        try:
            nanoseconds = literals.duration(value)
        except ValueError:
            nanoseconds = 0
        if nanoseconds <= 0:
            self.fail(f"{value!r} is not a duration above zero, such as 30s or 5m", param, ctx)
        return nanoseconds / 1e9


def duration(name: str, text: str, default: str | None = None) -> Callable[[_F], _F]:
    return click.option(name, type=Duration(), default=default, show_default=bool(default), help=text)


def switch(*names: str, text: str, default: bool | None) -> Callable[[_F], _F]:
    """A flag that also takes `=false`, as talosctl's do."""
    return click.option(
        *names, type=click.BOOL, is_flag=False, flag_value=True, default=default, metavar="[=BOOL]", help=text
    )


def _keep_skip(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    if value:
        context.ensure_object(state.Session).flags.setdefault("skips", []).append(parameter.opts[0])


def skips(*flags: str) -> Callable[[_F], _F]:
    def decorate(command: _F) -> _F:
        for flag in reversed(flags):
            option = click.option(
                flag, is_flag=True, expose_value=False, callback=_keep_skip, help=_SKIPS[flag]
            )
            command = option(command)
        return command

    return decorate


def _keep_call_timeout(context: click.Context, _parameter: click.Parameter, value: float | None) -> None:
    if value:
        context.ensure_object(state.Session).flags["call_timeout"] = value


def call_timeout(command: _F) -> _F:
    seconds, text = click.FloatRange(0, min_open=True), "The deadline of one call to a node. Default: 30."
    option = click.option(
        "--call-timeout",
        type=seconds,
        metavar="SECONDS",
        expose_value=False,
        callback=_keep_call_timeout,
        help=text,
    )
    return option(command)


def yes(command: _F) -> _F:
    return click.option("-y", "--yes", is_flag=True, help="Answer every question with yes.")(command)


def parallel(command: _F) -> _F:
    text = "How many workers change at once. Control planes always go one at a time."
    return click.option("--parallel", type=click.IntRange(1), default=1, metavar="N", help=text)(command)


def skipped(session: state.Session) -> frozenset["gates.Gate"]:
    from ..gates import model

    return frozenset(map(model.Gate, session.flags.get("skips", ())))


def guard(session: state.Session, wait: float, settle: float) -> "guards.Guard":
    from ..fleet import guard, watch

    timing = watch.Timing(wait=wait, settle=settle)
    return guard.Guard(timing=timing, skipped=skipped(session), progress=session.console.say)


def about(row: "sequence.Row", problems: Iterable[errors.Problem]) -> list[errors.Problem]:
    """Each with the name of its node."""
    return [
        each
        if each.message.startswith(f"{row.name}: ")
        else errors.Problem(f"{row.name}: {each.message}", each.where, each.hint)
        for each in problems
    ]


def pass_gates(session: state.Session, found: Sequence[tuple["sequence.Row", "gates.Findings"]]) -> None:
    """Show what the gates found, and raise if any refused."""
    for row, findings in found:
        session.console.warn(about(row, findings.warnings))
        for note in findings.notes:
            session.console.say(f"{row.name}: {note}")
    if refusals := [problem for row, findings in found for problem in about(row, findings.refusals)]:
        closing = [errors.Problem("no node was changed")] if len(found) > 1 else []
        raise errors.ProblemsError(refusals + closing)


def ask(session: state.Session, question: str) -> None:
    """Raises unless the answer is yes."""
    *context, last = question.split("\n")
    if context:
        session.console.say("\n".join(context))
    if not sys.stdin.isatty():
        raise errors.TalmError(f"there is no terminal to ask on: {last}", hint="pass --yes to agree")
    if not click.confirm(last, err=True):
        raise errors.TalmError("not confirmed, so no node was changed")


def run(session: state.Session, rows: Sequence["sequence.Row"], work: Callable[[], None]) -> int:
    """Do the work, and then say what happened to each node, even after Ctrl-C."""
    from ..fleet import sequence

    try:
        work()
    finally:
        for row in rows:
            session.console.warn(row.warnings)
            session.console.warn(about(row, row.error.problems if row.error else ()), "error")
        if len(rows) > 1 or rows[0].result is not sequence.Result.UNTOUCHED:
            cells = [(row.name, row.address, row.result.value, row.detail) for row in rows]
            session.console.table(["NODE", "ADDRESS", "RESULT", "DETAIL"], cells)
    return state.FAILED if any(row.error for row in rows) else 0
