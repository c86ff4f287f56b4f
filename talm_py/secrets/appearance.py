"""Recognise a credential by its name or its form, in a setting or in free text.

Most configs hold no such text, so each pattern is compiled only once a cheap test says that it may match.
"""

import base64
import enum
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import dialects

MASK = "***"
ENVIRONMENTS = ("env", "environment", "variables")
FILE_CONTENTS = ("content", "contents", "manifest")
# These two are masked in every text, even in a message of one line.
PRIVATE_KEY = r"(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(?:-----END [A-Z0-9 ]*-----|\Z))"
URL_PASSWORD = r"://[^\s/:@]*:([^\s/@]+)@"


class Certainty(enum.IntEnum):
    """How sure it is that a text is secret. Each level also has the effects of those below it."""

    POSSIBLE = 1  # any free text: masked where a node holds it and the project cannot vouch for it
    LIKELY = 2  # looks like a credential: masked in output, and encrypted by `import`
    EVIDENT = 3  # can hardly be anything else: a warning where it is committed in the clear
    DECLARED = 4  # a field that Talos itself redacts: left out of the generated part of a node file


class Span(NamedTuple):
    """The secret part of a text. An empty span marks a text that is secret with no part to point at."""

    start: int
    end: int
    certainty: Certainty


# The endings of names. The first kind holds a credential; the second as often names one, or a method.
_CREDENTIAL_NAME = (
    r"(?:passw(?:or)?d|passphrase|(?<![a-z])(?:pass|pwd|psk|pat)|token|authorization|client[-_.]?secret"
    r"|(?:api|auth|access|private|preshared|license|encryption|client|setup)[-_.]?key|key[-_]?data)s?$"
)
_SUSPECT_NAME = (
    r"(?:secret(?:[-_.]?(?:key|id))?|credential|(?<![a-z])(?:auth|cookie|creds|pw)|tls\.key|pwd|(?:bind|root)pw"
    r"|(?:require|ssh|db|user|admin|root|auth|priv|key|store|smtp)pass|masterauth|passcode"
    r"|(?:account|app|application|join|master|shared|signing|unseal|agent|activation|enrollment)[-_.]?key"
    r"|(?:passw(?:or)?d|token|secret)[-_.]?(?:\d+|in|hash|b64|base64))s?$"
)
_NAME_WORDS = ("pa", "pw", "psk", "token", "secret", "key", "auth", "cred", "cookie")
_KEY_PAIRS = ("identity", "ca", "tls", "account")
_PLAIN_HEADERS = ("accept", "accept-encoding", "cache-control", "content-type", "user-agent")
# A switch, a small number, a path, a variable, a placeholder, a reference, a structure or a ciphertext.
_HARMLESS = (
    r"(?is)|true|false|null|yes|no|on|off|none|enabled|disabled|\d{1,3}|/[\w.-]+/.*|\$[({].*|(?-i:\$[A-Z_]\w*)"
    r"|[\w./-]+\.(?:ya?ml|json|pem|crt|txt|conf)|<[^<>]+>|!(?:ref|yaml|json)\b.*|\{.*\}|\[.*\]"
    r"|(?-i:ENC\[.*\]|Ag[\w+/=]{300,})"
)
# Words, numbers, addresses, and URLs with no query: what may well stand elsewhere as no secret.
_COMMON = r"(?:[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[-_./:, ])++|[\d.:/-]+[a-zA-Z]{0,3}|\w+://[^?@]*"
_SHORTEST_DISTINCTIVE = 8

# A word that must be in the lower-cased text, a pattern whose group is the secret, and the best certainty.
_FORMS = (
    *((word, form, Certainty.LIKELY) for word, form in dialects.FORMS),
    ("private key", PRIVATE_KEY, Certainty.LIKELY),
    ("private key", r"PRIVATE KEY-----\s+([A-Za-z0-9+/=\s]{40,})-----END", Certainty.EVIDENT),
    ("age-secret-key-1", r"AGE-SECRET-KEY-1([0-9A-Z*]*)", Certainty.EVIDENT),
    ("@", URL_PASSWORD, Certainty.EVIDENT),
    ("@", r"://(?!git@)([^/\s:@]+)@", Certainty.LIKELY),
    ("?", r"(?i)[?&](?:key|sig|[\w-]{0,30}signature)=([^&\s\"']+)", Certainty.LIKELY),
    ("bearer ", r"\b(?i:bearer) (?![A-Za-z][a-z]*\b[^\w.-])([\w.~+/=-]{12,})", Certainty.LIKELY),
    ("basic ", r"\b(?i:basic) (?![A-Za-z][a-z]*\b)([\w.~+/=-]{12,})", Certainty.LIKELY),
    # What is left of a private key in a text that was printed and saved.
    ("***\n", r"(?:-----\s+|\A)(\*\*\*)\s+(?:-----|\Z)", Certainty.EVIDENT),
)
_QUOTE = r"""(?:\\?["'])?"""
_ASSIGNMENT = rf"(?<![\w.-])([\w.-]++)(?:{_QUOTE}[ \t]*(?:=>|:=|[:=])[ \t]*|[ \t]+(?=[^\s-]))"
# A flag and its value as two items of a list, in flow or block style.
_LISTED_FLAG = (
    rf"""(?<![\w-])(--?[\w.-]++){_QUOTE}(?:,\s*|[ \t]*\r?\n[-+]?[ \t]*- +)(?!\\?["']?-){dialects.WORD}"""
)
_NAMED_VALUE = rf"name{_QUOTE}: ?{_QUOTE}([\w.-]+){_QUOTE},?[-+\s]+{_QUOTE}value{_QUOTE}:[ \t]*"
_QUOTED = r'''"((?:\\.|[^"\\])*+)"|'((?:''|[^'])*+)'|\\"(.*?)\\"'''
_FLOW_ENTRY = rf"""\s*+(?:"[^"]*"|'[^']*'|[^\s:,{{}}]+)\s*:\s*(?:{_QUOTED}|([^,}}\n]*))\s*,?"""
_KEY_START = rf"(?:(?<![\w.-])|(?<=\\n)){_QUOTE}"


@functools.lru_cache(maxsize=4096)
def in_setting(section: str, name: str, text: str) -> tuple[Span, ...]:
    """Find the secret parts of the value of key `name` in mapping `section`. A list's item has no `name`."""
    if text == MASK and name in FILE_CONTENTS:
        return (Span(0, len(text), Certainty.EVIDENT),)
    if section in ENVIRONMENTS and not name:
        variable, _, value = text.partition("=")
        certainty, start = _rate(_rate_variable(variable, value), value), len(variable) + 1
    else:
        certainty, start = _rate(_rate_key(section, name, text), text), 0
    return (*([Span(start, len(text), certainty)] if certainty else []), *in_text(text))


@functools.lru_cache(maxsize=256)
def in_text(text: str) -> tuple[Span, ...]:
    """Find the secret parts of free text: a file, a manifest, a command line or a URL, also in base64."""
    if len(text) >= 12 and (inner := _scan(_decode_base64(text))):
        return (Span(0, len(text), max(span.certainty for span in inner)),)
    return _scan(text)


def mask(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Put the mask in place of each part of a text. Parts that overlap share one."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if done <= start < end:
            parts += [text[done:start], MASK]
        done = max(done, end) if start < end else done
    return "".join([*parts, text[done:]])


def is_distinctive(text: str, certainty: Certainty) -> bool:
    """Tell whether a secret is unusual enough to be masked wherever it turns up, and not only in its place."""
    if len(text) < _SHORTEST_DISTINCTIVE or re.fullmatch(_COMMON, text):
        return False
    return certainty >= Certainty.EVIDENT or _is_random(text) or not re.fullmatch(r"[a-z0-9./:_-]+", text)


def _rate(best: Certainty | None, value: str) -> Certainty | None:
    """Lower what a name or a pattern suggests to what the value bears out."""
    if best is None or re.fullmatch(_HARMLESS, value):
        return None
    word = next(iter(value.removeprefix("Bearer ").removeprefix("Basic ").split()), "")
    is_code = re.search(r"[(\[{`$#]", word)  # as in `token = read(path)`
    return best if value == MASK or (is_distinctive(word, best) and not is_code) else Certainty.LIKELY


@functools.lru_cache(maxsize=4096)
def rate_name(name: str) -> Certainty | None:
    """Tell how sure it is that a key, flag or variable of this name holds a credential."""
    lower = name[-40:].lower()
    if not any(word in lower for word in _NAME_WORDS):
        return None
    if re.search(_CREDENTIAL_NAME, lower):
        return Certainty.EVIDENT
    return Certainty.LIKELY if re.search(_SUSPECT_NAME, lower) else None


def _rate_key(section: str, name: str, value: str) -> Certainty | None:
    if section.lower().endswith("headers"):
        return None if name.lower() in _PLAIN_HEADERS else rate_name(name) or Certainty.LIKELY
    if section in ENVIRONMENTS and name != "name":
        return _rate_variable(name, value)
    return Certainty.LIKELY if name == "key" and section.lower().endswith(_KEY_PAIRS) else rate_name(name)


def _rate_variable(name: str, value: str) -> Certainty | None:
    return rate_name(name) or (Certainty.LIKELY if is_token(value) or name.upper().endswith("_KEY") else None)


def is_token(text: str) -> bool:
    """Tell whether a text is one long word that looks random, as a key or a token does."""
    return len(text) >= 20 and bool(re.fullmatch(r"[\w+=-][\w+/=-]+", text)) and _is_random(text)


def _is_random(text: str) -> bool:
    """Names keep their letters and digits apart, as in `worker-01`."""
    return any(not (run.isalpha() or run.isdigit()) for run in re.findall(r"[A-Za-z0-9]{8,}", text))


def _decode_base64(text: str) -> str:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode()
    except ValueError:
        return ""


def _scan(text: str) -> tuple[Span, ...]:
    lower = text.lower()
    candidates = [
        (*match.span(1), best)
        for word, form, best in _FORMS
        if word in lower
        for match in re.finditer(form, text)
    ]
    if any(word in lower for word in _NAME_WORDS) and any(mark in text for mark in ":= "):
        candidates += _assignments(text)
    if "headers" in lower:
        candidates += _headers(text)
    if "LS0tLS1CRUdJTi" in text:  # `-----BEGIN ` in base64
        runs = re.finditer(r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]+", text)
        candidates += [
            (*run.span(), Certainty.EVIDENT) for run in runs if "PRIVATE" in _decode_base64(run[0])
        ]
    spans = []
    if "Secret" in text:
        for start, end in _secret_manifests(text):
            spans.append(Span(start, start, Certainty.LIKELY))
            spans += [_secret_value(text, *value) for value in _secret_data(text, start, end)]
    rated = ((start, end, _rate(best, text[start:end])) for start, end, best in candidates)
    return (*spans, *(Span(start, end, certainty) for start, end, certainty in rated if certainty))


def _assignments(text: str) -> Iterator[tuple[int, int, Certainty]]:
    """Find `name: value`, `name=value`, `--name value`, and Kubernetes's `name:` with a `value:`."""
    end = 0
    for match in re.finditer(_ASSIGNMENT, text):
        name, start = match[1], match.start()
        if start < end or not (
            best := rate_name(name) or (Certainty.LIKELY if name.endswith("_KEY") else None)
        ):
            continue
        separator = text[match.end(1) : match.end()]
        if separator.isspace() and not name.startswith("--"):
            if directive := _match_directive(text, match):
                start, end = directive.span(1)
                yield start, end, Certainty.LIKELY
            continue
        # An image's tag, as in `org/external-secrets:v1`.
        if separator == ":" and (best < Certainty.EVIDENT or text[start - 1 : start] in ("/", ":")):
            continue
        start, end = _value_span(text, start, match.end())
        yield start, end, best
    for match in re.finditer(_LISTED_FLAG, text):
        if rate_name(match[1]):
            yield match.start(2), match.start(2) + len(match[2].rstrip(",]")), Certainty.LIKELY
    for match in re.finditer(_NAMED_VALUE, text) if "value" in text else ():
        start, end = _value_span(text, text.rfind("value", 0, match.end()), match.end())
        if best := _rate_variable(match[1], text[start:end]):
            yield start, end, best


def _match_directive(text: str, name: re.Match[str]) -> re.Match[str] | None:
    """Match the value of `name value`, where that is no prose: after a flag, alone on its line, or in quotes."""
    value = re.compile(dialects.WORD).match(text, name.end())
    if value is None or name[1].startswith("-"):
        return value
    before = text[max(0, name.start() - 200) : name.start()].rpartition("\n")[2]
    starts_line = re.fullmatch(r"[+ \t]*(?:ENV )?", before)
    ends_line = re.compile(r"""["']?;?[ \t]*(?:#.*)?\r?$""", re.MULTILINE).match(text, value.end())
    is_quoted = value.start(1) > value.start()
    # As in BIRD's `password "x";` and strongSwan's `: PSK "x"`.
    is_statement = is_quoted and (text.startswith(";", value.end() + 1) or name[1] in ("PSK", "PASSWORD"))
    is_setting = not name[1].istitle()  # as the first word of a sentence is
    return value if is_statement or (starts_line and ends_line and is_setting and "\n" in text) else None


def _value_span(text: str, name_start: int, start: int) -> tuple[int, int]:
    """Find where the value at `start` ends. That depends on its quotes, and on where its name stands."""
    if quoted := re.compile(_QUOTED).match(text, start):
        return quoted.span(quoted.lastindex or 0)
    rest = re.compile(r"[^\r\n]{0,20000}").match(text, start)
    value = rest[0].rstrip() if rest else ""
    before = text[max(0, name_start - 200) : name_start].rpartition("\n")[2]
    if re.fullmatch(r"[|>][-+\d]{0,2}", value):
        return start, _block_end(text, start, len(before))
    if value.startswith(("{", "[", "!ref ", "!yaml", "!json", "# ")):
        return start, start
    if before.endswith(("?", "&")):
        value = re.split(r"[\s&#\"']", value, maxsplit=1)[0]
    elif text[name_start] == "-" or not re.fullmatch(r"[-+ \t]*(?:export )?", before):
        value = re.split(r"\s|\\?[\"']|\\n", value, maxsplit=1)[0].rstrip(",}]")
    return start, start + len(value.partition(" # ")[0])


def _indent(line: str) -> int:
    """The marks of list items and of a diff count as indentation."""
    marks = re.match(r"[-+]?(?: +-(?= ))* *", line)
    return marks.end() if marks else 0


def _block_end(text: str, start: int, indent: int) -> int:
    """Find the end of the line at `start`, and of the lines after it that are indented further than `indent`."""
    end = start
    for line in re.compile(r"[^\r\n]+").finditer(text, start):
        if line[0].strip():
            if line.start() > start and _indent(line[0]) <= indent:
                break
            end = line.end()
    return end


def _entries(text: str, key: re.Match[str]) -> Iterator[tuple[str, int, int]]:
    """Find the name and value of each entry of the mapping under a key, in block or flow style."""
    at = key.end()
    if opening := re.compile(r"\s*\{").match(text, at):
        at = opening.end()
        while entry := re.compile(_FLOW_ENTRY).match(text, at):
            yield entry[0].partition(":")[0].strip(" \n\"'"), *entry.span(entry.lastindex or 0)
            at = entry.end()
        return
    end = _block_end(text, at, _column(text, key.start()))
    while entry := re.compile(r"\n([-+ ] *)([^\s#][^:\n]*):[ \t]*").search(text, at, end):
        at = _block_end(text, entry.end(), len(entry[1]))
        yield entry[2].strip("\"'"), entry.end(), at


def _column(text: str, at: int) -> int:
    return at - text.rfind("\n", 0, at) - 1


def _headers(text: str) -> Iterator[tuple[int, int, Certainty]]:
    done = 0
    for key in re.finditer(rf"{_KEY_START}(?:extraManifestH|h)eaders{_QUOTE}:", text):
        for name, start, end in _entries(text, key) if key.start() >= done else ():
            done = end
            # In a schema or a list, `headers` is followed by other things than headers.
            if re.fullmatch(r"[A-Z][\w-]*|x-[\w-]+", name) and name.lower() not in _PLAIN_HEADERS:
                yield start, end, Certainty.LIKELY


def _secret_manifests(text: str) -> Iterator[tuple[int, int]]:
    """Find the YAML documents that mention `kind: Secret`."""
    cuts = [0, *(match.start() for match in re.finditer(r"(?m)^[-+ ]? *---[ \t\r]*$", text)), len(text)]
    kind = re.compile(rf"{_KEY_START}kind{_QUOTE}[ \t]*:[ \t]*{_QUOTE}Secret\b")
    return ((start, end) for start, end in itertools.pairwise(cuts) if kind.search(text, start, end))


def _secret_data(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while key := re.compile(rf"{_KEY_START}(?:data|stringData){_QUOTE}[ \t]*:").search(text, start, end):
        # Where the manifest is itself a quoted string, the rest of it goes.
        escaped = re.compile(r"""\\n[^\n]*|\s*\{\s*\\"[^\n]*""").match(text, key.end())
        values = [escaped.span()] if escaped else [(first, last) for _, first, last in _entries(text, key)]
        yield from values
        start = values[-1][1] if values else key.end()


def _secret_value(text: str, start: int, end: int) -> Span:
    """A Secret often holds plain settings too, so only what else is known makes a value evident."""
    return Span(start, end, Certainty.EVIDENT if text[start:end].strip('"') == MASK else Certainty.LIKELY)
