"""Know the secrets in play, and keep them out of text, also inside longer strings or in base64."""

import base64
import contextlib
import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator

MASK = "***"
# A shorter secret would match inside ordinary words, so it counts only as a whole value.
_SHORTEST_INSIDE = 4
_SHORTEST_PIECE = 8
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/@]+@")
_PRIVATE_KEY = re.compile(r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(-----END [A-Z0-9 ]*-----|\Z)")


class Redactor:
    """*Values* are the user's encrypted values, which templates can see. The rest only has to stay unprinted."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._value_forms: set[str] = set()
        self._others: set[str] = set()
        self._unexpanded: set[str] = set()
        self._other_forms: set[str] = set()

    def add_values(self, secrets: Iterable[str]) -> None:
        for secret in set(secrets) - self._values - {""}:
            self._values |= {secret, base64.b64encode(secret.encode()).decode()}
            self._value_forms.update(_forms(secret))

    def add(self, secrets: Iterable[str]) -> None:
        fresh = set(secrets) - self._others - {"", MASK}
        self._others |= fresh
        self._unexpanded |= fresh

    @property
    def has_values(self) -> bool:
        return bool(self._values)

    def is_value(self, text: str) -> bool:
        return text in self._values

    def holds_value(self, text: str) -> bool:
        return text in self._values or any(form in text for form in self._value_forms)

    def holds(self, text: str) -> bool:
        return text in self._others or self.holds_value(text) or self.redact(text) != text

    def redact(self, text: str) -> str:
        while self._unexpanded:
            self._other_forms.update(_forms(self._unexpanded.pop()))
        found = [form for form in self._value_forms | self._other_forms if form in text]
        for form in sorted(found, key=lambda form: (-len(form), form)):
            # In base64, the characters beside a match still hold bits of the secret.
            text = re.sub(f"{re.escape(form)}(?:[A-Za-z0-9+/]?=+(?![\\w\"']))?", MASK, text)
        return _URL_PASSWORD.sub(rf"\1{MASK}@", _PRIVATE_KEY.sub(MASK, text))


def _forms(secret: str) -> Iterator[str]:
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
