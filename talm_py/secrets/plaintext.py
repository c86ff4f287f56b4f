"""Read a plain secret file, and refuse one whose twin would show a secret, or lose it.

Only texts are encrypted. So a password must not be something that YAML takes for a tag, a key or a number.
No message here quotes the file, not even a key, as that key may be the password.
"""

import re
from collections.abc import Iterator
from typing import Any

from yaml import cyaml, events

from .. import errors
from ..yamltree import nodes, reader
from . import age, appearance

_QUOTE = "put the whole value in single quotes"
_AS_KEY = f"{_QUOTE}; if it is meant as a mapping, write each `key: value` on a line of its own"
_AS_NUMBER = f"{_QUOTE}; a number that is no secret belongs in values.yaml"
_TYPE_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "binary", "map", "seq")
}
_LARGEST_PORT = 65535
# Where a whole file is secret, these names are credentials too.
_ALSO_CREDENTIAL = r"(?i)(?:key|pin|code|otp|pw|salt|seed)s?$"
_ODD_IN_A_NAME = r"[!#$%^&=~;?|\\<>{}\[\]]"


def load(text: str, file: str) -> nodes.Map:
    """Read a secret file's mapping."""
    try:
        return reader.load_map(text, file)
    except reader.RepeatedKeyError as error:
        hint = f"join the two into one; if this is a value, {_QUOTE}"
        raise errors.TalmError("a key is repeated", where=error.problems[0].where, hint=hint) from None


def load_for_twin(text: str, file: str, twin: nodes.Map | None) -> nodes.Map:
    """Read a secret file that is about to be encrypted. Raises if a secret would not be.

    A key or a number that the present `twin` already shows passes, as there is nothing left to hide.
    """
    tree = load(text, file)
    problems = [*_Syntax(text, file, twin).find_problems(), *_check_values(tree, twin, ())]
    if problems:
        first_of_line = {each.where: each for each in reversed(problems)}
        raise errors.ProblemsError(first_of_line[where] for where in sorted(filter(None, first_of_line)))
    return tree


def _is_credential(name: str) -> bool:
    return bool(appearance.rate_name(name) or re.search(_ALSO_CREDENTIAL, name))


def _holds_credentials(name: str) -> bool:
    """Tell `password` and `tokens` from `auth` and `secrets`, which hold settings too."""
    return appearance.rate_name(name) is appearance.Certainty.EVIDENT


def _child(node: nodes.Node | None, key: str) -> nodes.Node | None:
    return node.entries.get(key) if isinstance(node, nodes.Map) else None


def _item(node: nodes.Node | None, index: int) -> nodes.Node | None:
    return node.items[index] if isinstance(node, nodes.Seq) and index < len(node.items) else None


def _check_values(
    node: nodes.Node, shown: nodes.Node | None, names: tuple[str, ...]
) -> Iterator[errors.Problem]:
    """`shown` is what the twin has in this place, and `names` are the keys that lead here."""
    if isinstance(node, nodes.Map):
        for key, child in node.entries.items():
            name = node.text("name") or key if key == "value" else key  # as in a Kubernetes variable
            yield from _check_values(child, _child(shown, key), (*names, name))
    elif isinstance(node, nodes.Seq):
        for index, child in enumerate(node.items):
            yield from _check_values(child, _item(shown, index), names)
    elif isinstance(node, nodes.Scalar):
        is_new = not (isinstance(shown, nodes.Scalar) and shown.text == node.text)
        if type(node.value) in (int, float) and is_new and _may_be_secret(node.text, names):
            message = "YAML reads this value as a number, and only text is encrypted"
            yield errors.Problem(message, node.where, _AS_NUMBER)
        elif age.is_envelope(node) and age.size_of(node.text) is None:
            message = "this value starts as an encrypted one does, and is none"
            yield errors.Problem(message, node.where, "write the secret itself, in single quotes")


def _may_be_secret(number: str, names: tuple[str, ...]) -> bool:
    """A setting is a port, a count or a ratio, under a name that suggests no credential."""
    section, name = ("", "", *names)[-2:]
    is_small = re.fullmatch(r"-?(0|[1-9]\d{0,4})(\.\d{1,2})?", number) and float(number) <= _LARGEST_PORT
    is_in_credentials = _holds_credentials(section) and not name.lower().endswith("port")
    return not is_small or _is_credential(name) or is_in_credentials


class _Syntax:
    """Looks at how a valid file is written, which its tree no longer tells."""

    def __init__(self, text: str, file: str, twin: nodes.Map | None) -> None:
        text = text.removeprefix("\ufeff")
        self._file, self._twin, self._lines = file, twin, reader.split_lines(text)
        self._events = list(iter(cyaml.CBaseLoader(text).get_event, None))
        self._aliases = {each.anchor for each in self._events if isinstance(each, events.AliasEvent)}
        self._unread = iter(self._events)

    def find_problems(self) -> Iterator[errors.Problem]:
        for event in self._unread:
            if isinstance(event, events.NodeEvent):
                yield from self._node(event, self._twin, "")

    def _problem(self, event: Any, message: str, hint: str = _QUOTE) -> errors.Problem:
        return errors.Problem(message, errors.Location(self._file, event.start_mark.line + 1), hint)

    def _rest_of_line(self, mark: Any) -> str:
        return self._lines[mark.line][mark.column :] if mark.line < len(self._lines) else ""

    def _node(self, event: Any, shown: nodes.Node | None, name: str) -> Iterator[errors.Problem]:
        if getattr(event, "tag", None) not in (None, *_TYPE_TAGS):
            yield self._problem(
                event, "YAML reads a value that starts with `!` as a tag, which is not encrypted"
            )
        if isinstance(event, events.ScalarEvent):
            if event.anchor and event.anchor not in self._aliases:
                message = "YAML reads a value that starts with `&` as an anchor, so it would be lost"
                yield self._problem(event, message)
            elif self._runs_into_comment(event, name):
                message = "YAML reads this value from its `#` on as a comment, so that would be lost"
                yield self._problem(
                    event, message, f"{_QUOTE}; if it is a comment, put a space after the `#`"
                )
        elif isinstance(event, events.SequenceStartEvent):
            for index, item in enumerate(self._until(events.SequenceEndEvent)):
                yield from self._node(item, _item(shown, index), name)
        elif isinstance(event, events.MappingStartEvent):
            for key in self._until(events.MappingEndEvent):
                value, text = next(self._unread), getattr(key, "value", "")
                if _child(shown, text) is None and (hint := self._doubt_key(key, value, event, name)):
                    message = "YAML reads part of this value as a key, and keys are not encrypted"
                    yield self._problem(key, message, hint)
                yield from self._node(value, _child(shown, text), text)

    def _runs_into_comment(self, scalar: Any, name: str) -> bool:
        may_go_on = _is_empty(scalar) or (not scalar.style and _is_credential(name))
        return may_go_on and bool(re.match(r"[ \t]+#\S", self._rest_of_line(scalar.end_mark)))

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._unread), end):
            yield event

    def _doubt_key(self, key: Any, value: Any, mapping: Any, name: str) -> str | None:
        """Give a hint if a key may be a piece of the value of `name`."""
        if isinstance(key, events.AliasEvent):
            return "write the key out; an alias would copy a value into it"
        has_colon = self._rest_of_line(key.end_mark).lstrip().startswith(":")
        if _is_empty(value) and (mapping.flow_style or not has_colon or _is_credential(name)):
            return f"{_QUOTE}; if it is a key with no value, write `null` after its colon"
        if key.value == "<<":
            return None
        if mapping.flow_style and _holds_credentials(name):
            return _AS_KEY
        is_odd = re.search(_ODD_IN_A_NAME, key.value) or (
            _is_credential(name) and appearance.is_token(key.value)
        )
        return (
            f"{_QUOTE}; if it is a key and no secret, quote the key alone"
            if is_odd and not key.style
            else None
        )


def _is_empty(event: Any) -> bool:
    return isinstance(event, events.ScalarEvent) and not event.value and not event.style
