"""Know the secrets in play, and keep them out of text, also inside longer strings or in base64."""

import base64
import contextlib
import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator

from . import appearance

MASK = appearance.MASK
# A shorter secret would match inside ordinary words, so it counts only as a whole value.
_SHORTEST_INSIDE = 4
_SHORTEST_PIECE = 8


class Apparent(str):
    """A secret that is known only by its looks. It is masked in output, and never changes what is written."""

    __slots__ = ()


class Redactor:
    """The secrets that one run has met, and the masking of them in any text.

    *Values* are the user's encrypted values, which templates can see. The rest only has to stay unprinted.
    """

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._value_forms: set[str] = set()
        self._others = _Secrets()
        self._apparent = _Secrets()

    def add_values(self, secrets: Iterable[str]) -> None:
        """Learn encrypted values, or texts that a template made of them."""
        for secret in set(secrets) - self._values - {""}:
            self._values |= {secret, base64.b64encode(secret.encode()).decode()}
            self._value_forms.update(_forms(secret))

    def add(self, secrets: Iterable[str]) -> None:
        """Learn other secrets, such as keys and what `fields.secrets_of` finds."""
        for secret in secrets:
            (self._apparent if isinstance(secret, Apparent) else self._others).add(secret)

    def add_known(self, other: "Redactor") -> None:
        """Learn all that another redactor knows."""
        self._values |= other._values
        self._value_forms |= other._value_forms
        self.add([*other._others.texts, *other._apparent.texts])

    @property
    def has_values(self) -> bool:
        return bool(self._values)

    def is_value(self, text: str) -> bool:
        """Tell whether a text is an encrypted value, as it is or in base64."""
        return text in self._values

    def holds_value(self, text: str) -> bool:
        """Tell whether a text is or contains an encrypted value, in any encoding."""
        return text in self._values or any(form in text for form in self._value_forms)

    def holds(self, text: str) -> bool:
        """Tell whether a text is or contains a secret that is more than apparent."""
        return text in self._others.texts or self.holds_value(text) or self.redact_known(text) != text

    def redact(self, text: str, spans: Iterable[appearance.Span] = ()) -> str:
        """Mask every secret in a text that is to be printed, and the parts in `spans` too.

        A text of several lines is a file or a diff, so what looks like a credential is masked as well. A single
        line is a sentence, in which `token: not found` is none.
        """
        apparent = appearance.in_text(text) if "\n" in text.strip() else ()
        places = [*self._find_known(text), *_find_forms(self._apparent.forms(), text)]
        return appearance.mask(text, [*places, *((span.start, span.end) for span in (*spans, *apparent))])

    def redact_known(self, text: str) -> str:
        """Mask a text that goes into a file, whose bytes must not depend on what only looks like a secret."""
        return appearance.mask(text, self._find_known(text))

    def _find_known(self, text: str) -> Iterator[tuple[int, int]]:
        yield from _find_forms(self._value_forms, text)
        yield from _find_forms(self._others.forms(), text)
        for pattern in (appearance.PRIVATE_KEY, appearance.URL_PASSWORD):
            yield from (match.span(1) for match in re.finditer(pattern, text))


class _Secrets:
    """Texts whose encoded forms are worked out only once something is printed."""

    def __init__(self) -> None:
        self.texts: set[str] = set()
        self._pending: list[str] = []
        self._forms: set[str] = set()

    def add(self, secret: str) -> None:
        if secret not in self.texts and secret not in ("", MASK):
            self.texts.add(secret)
            self._pending.append(secret)

    def forms(self) -> set[str]:
        while self._pending:
            self._forms.update(_forms(self._pending.pop()))
        return self._forms


def _find_forms(forms: set[str], text: str) -> Iterator[tuple[int, int]]:
    for form in [form for form in forms if form in text]:
        # In base64, the characters beside a match still hold bits of the secret.
        pattern = f"{re.escape(form)}(?:[A-Za-z0-9+/]?=+(?![\\w\"']))?"
        yield from (match.span() for match in re.finditer(pattern, text))


def _forms(secret: str) -> Iterator[str]:
    """Yield the ways in which a secret can stand in a text: escaped, quoted, in base64, or line by line."""
    if len(secret) < _SHORTEST_INSIDE:
        return
    yield from (
        secret,
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        re.sub("[<>&']", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(secret)[1:-1]),
        secret.replace("'", "''"),
        urllib.parse.quote(secret, safe=""),
    )
    raw = secret.encode()
    for offset in range(3):
        # Only the characters that depend on the secret alone, wherever it starts in the encoded text.
        encoded = base64.b64encode(b"\0" * offset + raw).decode()
        core = encoded[-(-offset * 8 // 6) : (offset + len(raw)) * 8 // 6]
        if len(core) >= _SHORTEST_INSIDE + 1:
            yield core
    texts = [secret]
    with contextlib.suppress(ValueError):
        texts.append(base64.b64decode(secret, validate=True).decode("ascii"))
    for text in texts:
        if "\n" in text.strip() or text != text.strip():
            lines = (line.strip() for line in text.splitlines())
            yield from (
                line for line in lines if len(line) >= _SHORTEST_PIECE and not line.startswith("-----")
            )
