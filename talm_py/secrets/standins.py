"""Made-up values that take the place of secrets which cannot be read, and can be recognised in any text."""

import dataclasses
import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from .. import errors
from ..yamltree import nodes, scalars
from . import redaction

# A text is 32 bytes in base64, which suits most fields. A number fits 31 bits.
_PREFIX, _SUFFIX = "StandIn", "A="
_CANDIDATE = re.compile(rf"(?=({_PREFIX}[0-9a-f]{{35}}{_SUFFIX}|1[0-9]{{9}}))")
_HINT = "run this where the key is at hand; or keep that value out of the encrypted file, or use it as it is"


class NeedsSecretsError(errors.TalmError):
    """The result depends on what a secret is, so a stand-in will not do."""


class Secret(NamedTuple):
    """What can be told of a secret without its key. `size` is in bytes, as the ciphertext's length shows it."""

    name: str
    where: errors.Location
    size: int | None

    def __str__(self) -> str:
        return f"`{self.name}` ({self.where})"


class Sealed(nodes.Scalar):
    """A value from a secret file: the real one, or its stand-in."""

    __slots__ = ("secret",)

    def __init__(self, value: str | int | float, like: nodes.Node, secret: Secret) -> None:
        text = value if isinstance(value, str) else scalars.spell(value)
        super().__init__(text, value, like.source, like.line)
        self.secret = secret


def is_made_up(node: Sealed) -> bool:
    """Tell a text's stand-in from the real text."""
    return node.text.startswith(_PREFIX) and _CANDIDATE.match(node.text) is not None


def needs(
    secrets: Collection[Secret], reason: str, where: errors.Location | None = None
) -> NeedsSecretsError:
    """Make the error that names the secrets. `reason` has a `{}` for them."""
    named = f"the secret{'s' * (len(secrets) > 1)} {', '.join(map(str, secrets))}"
    return NeedsSecretsError(f"this needs the key: {reason.replace('{}', named, 1)}", where=where, hint=_HINT)


class StandIns:
    """The stand-ins that were made, each with the secrets that it stands for."""

    def __init__(self, redactor: redaction.Redactor) -> None:
        self._redactor = redactor
        self._made: dict[str, tuple[Secret, ...]] = {}
        self._derived: set[str] = set()

    def make(self, seed: str, secret: Secret, like: nodes.Node, *, number: bool = False) -> Sealed:
        """Make a stand-in that changes with `seed`. An empty secret is known, and stands for itself."""
        if secret.size == 0:
            return Sealed("", like, secret)
        value = 10**9 + int(_digest(seed), 16) % 10**9 if number else _text(seed)
        self._remember(str(value), (secret,))
        return Sealed(value, like, secret)

    def derive(self, recipe: str, secrets: Collection[Secret]) -> str:
        """Make a stand-in for what a template made of secrets, such as a hash. It changes with the `recipe`."""
        self._remember(text := _text(recipe), tuple(secrets))
        self._derived.add(text)
        return text

    def _remember(self, text: str, secrets: tuple[Secret, ...]) -> None:
        self._made[text] = secrets
        self._redactor.add_values([text])

    def find(self, value: object) -> list[str]:
        """List the stand-ins in a text, a number, or any data that holds those."""
        texts = _texts(value) if self._made else ()
        return [found for text in texts for found in _CANDIDATE.findall(text) if found in self._made]

    def secrets_in(self, value: object) -> list[Secret]:
        """List the secrets that the stand-ins in a value stand for."""
        return list(dict.fromkeys(secret for text in self.find(value) for secret in self._made[text]))

    def as_it_is(self, value: object) -> Secret | None:
        """Give the secret that a value stands for whole and unchanged, if there is one."""
        text = str(value) if isinstance(value, str | int) else ""
        return self._made[text][0] if text in self._made and text not in self._derived else None

    def refuse(self, value: object, reason: str, where: errors.Location | None = None) -> None:
        """Raise NeedsSecretsError if a value holds a stand-in."""
        if secrets := self.secrets_in(value):
            raise needs(secrets, reason, where)


def _digest(seed: str) -> str:
    return hashlib.sha256(seed.encode(errors="backslashreplace")).hexdigest()


def _text(seed: str) -> str:
    return f"{_PREFIX}{_digest(seed)[:35]}{_SUFFIX}"


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | int):
        yield str(value)
    elif isinstance(value, Mapping):
        yield from _texts(list(value.items()))
    elif isinstance(value, Collection) and not isinstance(value, range):
        for item in value:
            yield from _texts(item)
    elif dataclasses.is_dataclass(value):
        yield from _texts([getattr(value, each.name) for each in dataclasses.fields(value)])
