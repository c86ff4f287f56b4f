"""What the single commands say and ask inside a sync, which has shown its plan and asked already."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

from ... import errors
from ...fleet import results
from ...fleet import ui as uis
from . import steps


class Voice(uis.UI):
    """Passes a step's words on, but not those of its rehearsal. It asks only what the plan did not."""

    def __init__(self, ui: uis.UI, plan: steps.Plan, *, yes: bool) -> None:
        self._ui, self._plan, self._yes = ui, plan, yes

    def say(self, text: str) -> None:
        if text not in self._plan.notes:
            self._ui.say(text)

    def say_once(self, text: str) -> None:
        """Say a line, and never again."""
        self.say(text)
        self._plan.notes.add(text)

    def warn(self, problems: Iterable[errors.Problem]) -> None:
        self._ui.warn(problems)

    def show(self, text: str, *, result: bool) -> None:
        self._ui.show(text, result=result)

    def confirm(self, question: str) -> bool:
        return self._yes or question in self._plan.questions or self._ui.confirm(question)

    def progress(self, label: str, total: int) -> contextlib.AbstractContextManager[Callable[[], None]]:
        return self._ui.progress(label, total)

    def begin_step(self, name: str) -> None:
        self._ui.begin_step(name)

    def track(self, rows: Sequence[results.Row]) -> None:
        self._ui.track(rows)

    def report(self, rows: Sequence[results.Row]) -> None:
        self._ui.report(rows)


class Rehearsal(Voice):
    """Takes a dry run's listings into the plan, and reports none of its rows."""

    def __init__(self, voice: Voice, plan: steps.Plan) -> None:
        super().__init__(voice, plan, yes=True)
        self._voice = voice

    def say(self, text: str) -> None:
        self._voice.say_once(text)

    def show(self, text: str, *, result: bool) -> None:
        self._plan.changes.append(text)

    def track(self, rows: Sequence[results.Row]) -> None:
        pass

    def report(self, rows: Sequence[results.Row]) -> None:
        pass
