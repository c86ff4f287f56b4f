"""Read the user's own patches, plain or templated, into pieces."""

import contextlib
import dataclasses
import functools
import pathlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from .... import errors
from ....chart import engine
from ....secrets import redaction
from ....yamltree import nodes, reader
from .. import sources
from . import go_expressions, go_templates, plan

_Expand = Callable[[str, errors.Location], str]
# Gives what a template sees. Translating one can add to that, so it is asked afterwards.
Context = Callable[[], Mapping[str, Any]]


def name_file(path: str) -> str:
    """Name a patch after its file, without the suffixes and the number that ordered it."""
    stem = re.sub(r"(\.(sops|ya?ml|json|tpl))+$", "", pathlib.PurePath(path).name)
    return re.sub(r"[^\w.-]+", "-", re.sub(r"^\d+[-_.]", "", stem), flags=re.ASCII).strip("-.") or "patch"


def name_inline(roots: list[nodes.Node]) -> str:
    """Name an inline patch after what it sets, such as `kubelet` or `user-volume-data`."""
    words: list[str] = []
    for root in roots:
        if isinstance(root, nodes.Seq):
            words += [
                "".join(item.text("path").split("/")[2:3])
                for item in root.items
                if isinstance(item, nodes.Map)
            ]
        elif isinstance(root, nodes.Map) and root.text("kind"):
            words.append(root.text("kind").removesuffix("Config"))
        elif isinstance(root, nodes.Map):
            words += [
                key for each in root.entries.values() if isinstance(each, nodes.Map) for key in each.entries
            ]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", "-".join(list(dict.fromkeys(words))[:3]))
    return sources.slug(spaced) or "inline"


def parse(text: str, where: errors.Location) -> list[nodes.Node]:
    """Read the documents of a patch whose text starts at `where`, without the empty ones."""
    roots = reader.load(text, nodes.Source(where.file), first_line=max(where.line, 1), comments=True)
    return [root for root in roots if root.data() not in (None, {}, [])]


def block(piece: plan.Piece, problem: errors.Problem) -> plan.Piece:
    """Turn a piece into one that could not be converted."""
    return dataclasses.replace(piece, roots=(), alternative=None, obstacle=problem)


class Templates:
    """Translates and runs Go templates. With `only_exact`, they print each value bare, as Go does."""

    def __init__(
        self, vocabulary: go_expressions.Vocabulary, redactor: redaction.Redactor, *, only_exact: bool = False
    ) -> None:
        self._vocabulary, self._only_exact = vocabulary, only_exact
        # A template goes by its own text, so that each is compiled once.
        self._texts: dict[str, int] = {}
        self._engine = engine.Engine(lambda name: list(self._texts)[int(name)], redactor)

    def _render(self, jinja: str, context: Context, where: errors.Location) -> str:
        try:
            return self._engine.render(str(self._texts.setdefault(jinja, len(self._texts))), dict(context()))
        except errors.TalmError as error:
            problem = error.problems[0]
            line = max(where.line, 1) + max(problem.where.line - 1 if problem.where else 0, 0)
            raise go_templates.UntranslatableError(
                f"this Go template cannot be converted: {problem.message}", where=where._replace(line=line)
            ) from None

    def run(self, text: str, where: errors.Location, context: Context) -> str:
        """Give what a Go template prints."""
        return self._render(go_templates.translate(text, where, self._vocabulary, exact=True), context, where)

    def convert(
        self,
        piece: plan.Piece,
        context: Context,
        expand: _Expand = lambda text, _: text,
    ) -> plan.Piece:
        """Turn a piece whose text is a Go template into a Jinja one, with the documents that it gives this node."""
        translate = functools.partial(
            go_templates.translate, piece.text, piece.where, self._vocabulary, expand=expand
        )
        try:
            exact, plain = (translate(exact=each, skips_comments=True) for each in (True, False))
            roots = parse(self._render(exact, context, piece.where), piece.where)
            # Inside a block of text, a line that starts with `#` is no comment.
            if "{{" in repr([root.data() for root in roots]):
                translate(exact=True)
        except go_templates.UntranslatableError as error:
            return block(piece, error.problems[0])
        piece = dataclasses.replace(piece, roots=roots, text=exact, is_template=True)
        with contextlib.suppress(errors.TalmError):
            plainly = parse(self._render(plain, context, piece.where), piece.where)
            if not self._only_exact and list(map(nodes.meaning, plainly)) == list(map(nodes.meaning, roots)):
                return dataclasses.replace(piece, plain=plain)
        return piece
