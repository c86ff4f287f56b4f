"""Marks: plain words that stand for secrets while text is cut and parsed, so that none can lose its secrecy."""

import base64
import contextlib
import re
from typing import Any, NamedTuple

from .... import errors
from ....secrets import redaction
from ....yamltree import nodes, reader, scalars

MARK = re.compile(r"zzsecret(\d+)zz")
# Shorter text turns up inside other text by chance.
_SHORTEST_PART = 4


class Secret(NamedTuple):
    """What a mark stands for. `variable` is its name, if it has one. Text that `is_typed` is read as YAML.

    One from the environment is not `encrypted`, and only perhaps a secret.
    """

    text: str
    variable: str
    is_typed: bool
    encrypted: bool


class Marks:
    """The secrets of one import."""

    def __init__(self, redactor: redaction.Redactor) -> None:
        self._redactor = redactor
        self._secrets: list[Secret] = []

    def mark(self, text: str, variable: str = "", *, is_typed: bool = False, encrypted: bool = True) -> str:
        """Give the word that stands for a secret. Empty text hides nothing, and stays."""
        secret = Secret(self.reveal(text), variable, is_typed, encrypted)
        if not secret.text:
            return ""
        if secret not in self._secrets:
            self._secrets.append(secret)
        return f"zzsecret{self._secrets.index(secret)}zz"

    def secret(self, text: str) -> Secret | None:
        """Give the secret of a text that is one mark and nothing else."""
        found = MARK.fullmatch(text)
        return self._secrets[int(found[1])] if found else None

    def reveal(self, text: str) -> str:
        """Put the secrets back into a text."""
        return MARK.sub(lambda found: self._secrets[int(found[1])].text, text)

    def public(self, text: str) -> str | None:
        """Reveal a name, an address or a version; None if a part of it was encrypted."""
        hidden = any(self._secrets[int(number)].encrypted for number in MARK.findall(text))
        return None if hidden else self.reveal(text)

    def describe(self, text: str) -> str:
        """Spell each mark as its variable, for a comment or a message."""
        names = [f"${{{each.variable}}}" if each.variable else "***" for each in self._secrets]
        return MARK.sub(lambda found: names[int(found[1])], text)

    def describe_problem(self, problem: errors.Problem) -> errors.Problem:
        """Spell each mark in a problem as its variable."""
        hint = problem.hint and self.describe(problem.hint)
        return problem._replace(message=self.describe(problem.message), hint=hint)

    def protect(self) -> None:
        """Have the secrets masked in all output."""
        self._redactor.add(each.text for each in self._secrets if len(each.text) >= _SHORTEST_PART)

    def reveal_tree(self, node: nodes.Node) -> nodes.Node:
        """Put the secrets back into a tree, with the types that they have in the user's text."""
        if isinstance(node, nodes.Map):
            return node.having({self.reveal(k): self.reveal_tree(v) for k, v in node.entries.items()})
        if isinstance(node, nodes.Seq):
            return node.having([self.reveal_tree(item) for item in node.items])
        assert isinstance(node, nodes.Scalar)
        found = [self._secrets[int(number)] for number in MARK.findall(node.text)]
        if not found:
            return node
        text = self.reveal(node.text)
        if isinstance(node, nodes.Quoted) or "\n" in text or not all(each.is_typed for each in found):
            return nodes.string(text, node)
        if text.startswith(("[", "{")):
            with contextlib.suppress(errors.TalmError):
                return reader.load(text, node.source, first_line=node.line)[0]
        return nodes.Scalar(text, scalars.resolve(text), node.source, node.line)

    def conceal_tree(self, node: nodes.Node) -> nodes.Node:
        """Mark the secrets again in a tree that was computed from revealed ones, and so must be searched."""
        if isinstance(node, nodes.Map):
            return node.having({self._conceal(k): self.conceal_tree(v) for k, v in node.entries.items()})
        if isinstance(node, nodes.Seq):
            return node.having([self.conceal_tree(item) for item in node.items])
        assert isinstance(node, nodes.Scalar)
        if node.tag or node.value is None or isinstance(node.value, bool):
            return node
        text = self._conceal(node.text, is_typed=not isinstance(node.value, str))
        return node if text == node.text else nodes.string(text, node)

    def _conceal(self, text: str, *, is_typed: bool = False) -> str:
        known = [each.text for each in self._secrets]
        parts = [each for each in known if len(each) >= _SHORTEST_PART]
        parts += [base64.b64encode(each.encode()).decode() for each in parts]
        is_secret = text in known or any(part in text for part in parts)
        return self.mark(text, is_typed=is_typed) if is_secret else text


def holds(data: Any) -> bool:
    """Tell whether text, plain data or a tree holds a mark."""
    return MARK.search(repr(data.data() if isinstance(data, nodes.Node) else data)) is not None
