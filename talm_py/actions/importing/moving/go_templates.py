"""A Go template as a Jinja one, line for line. What has no sure translation is refused with its line."""

import keyword
import re
from collections.abc import Callable

from .... import errors
from . import go_expressions as expressions
from . import marks

_ACTION = re.compile(
    r"""\{\{(?P<left>-\s)?\s*(?P<body>/\*.*?\*/|(?:"(?:\\.|[^"\\\n])*"|`[^`]*`|[^"`])*?)\s*?(?P<right>\s-)?\}\}""",
    re.DOTALL,
)
_DECLARATION = re.compile(r"(\$\w+)(?:\s*,\s*(\$\w+))?\s*(:?=)(.*)", re.DOTALL)
_BLOCK = re.compile(r"(if|with|range|else|end|define|block)\b|\$\w+\s*:?=")
_POSITIONS = ("$i", "$idx", "$index", "$_")
_RESERVED = ("loop", "none", "true", "false", "fail", "self", "Values", "Node", "NodeName", "Cluster")


class UntranslatableError(errors.TalmError):
    """A template that a person has to rewrite."""


def escape(text: str) -> str:
    """Keep Jinja from reading plain text as its own."""
    return re.sub(r"\{[{%#]", lambda found: f'{{{{ "{found[0]}" | safe }}}}', text)


def translate(
    text: str,
    where: errors.Location,
    vocabulary: expressions.Vocabulary,
    *,
    exact: bool,
    skips_comments: bool = False,
    expand: Callable[[str, errors.Location], str] = lambda text, _: text,
) -> str:
    """Translate a template that starts at `where`. `expand` may change the text between its actions.

    The `exact` translation prints what Go prints. The other is the one that a person would write, and nearly
    always gives the same documents. With `skips_comments`, an action on a line that starts with `#` stays as text if it
    has no translation.
    """
    translator = _Translator(vocabulary, exact)
    out, position = [], 0

    def place(offset: int) -> errors.Location:
        return where._replace(line=max(where.line, 1) + text.count("\n", 0, offset))

    try:
        for action in [*_ACTION.finditer(text), None]:
            plain = text[position : action.start() if action else None]
            if "{{" in plain:
                position += plain.index("{{")
                raise expressions.UnsupportedError("a `{{` that is never closed")
            out.append(escape(expand(plain, place(position))))
            if action:
                position = action.start()
                before, after = text[:position].rpartition("\n")[2], text[action.end() :].partition("\n")[0]
                try:
                    out.append(translator.tag(action, is_alone=not (before + after).strip()))
                except expressions.UnsupportedError:
                    if not (skips_comments and before.lstrip().startswith("#")) or _BLOCK.match(
                        action["body"]
                    ):
                        raise
                    out.append(escape(action[0]))
                position = action.end()
        if translator.blocks:
            raise expressions.UnsupportedError("a block with no `end`")
    except expressions.UnsupportedError as error:
        message = f"this Go template cannot be converted: there is no translation for {error}"
        raise UntranslatableError(message, where=place(position)) from None
    return "".join(out)


class _Translator:
    def __init__(self, vocabulary: expressions.Vocabulary, exact: bool) -> None:
        self._exact = exact
        self._scope = expressions.Scope(vocabulary, None, {})
        self._names: set[str] = set()
        self.blocks: list[tuple[str, expressions.Scope]] = []

    def tag(self, action: re.Match[str], *, is_alone: bool) -> str:
        body = action["body"].strip()
        if marks.holds(body):
            raise expressions.UnsupportedError("a secret variable inside an action")
        trims = ["-" if action[side] else "" for side in ("left", "right")]
        # The project's Jinja drops the line of a statement that stands alone, unless `+` says otherwise.
        left, right = ("", "") if is_alone and not self._exact else (trim or "+" for trim in trims)
        if body.startswith("/*"):
            return f"{{#{left} {body[2:-2].strip().replace('#}', '# }')} {right}#}}"
        if statement := self._statement(body):
            return f"{{%{left} {statement} {right}%}}"
        value = self._translate(body)
        return f"{{{{{trims[0]} {f'{value} | unquoted' if self._exact else value.text} {trims[1]}}}}}"

    def _translate(self, pipeline: str) -> expressions.Expression:
        return expressions.translate(pipeline, self._scope)

    def _statement(self, body: str) -> str:
        word, rest = (*body.split(None, 1), "", "")[:2]
        if word in ("if", "with", "range"):
            self.blocks.append((word, self._scope))
            self._scope = self._scope._replace(variables=dict(self._scope.variables))
            if word == "range":
                return self._loop(rest)
            test = self._translate(rest)
            self._scope = self._scope._replace(dot=test) if word == "with" else self._scope
            return f"if {test.text}"
        if word in ("else", "end"):
            return self._close(word, rest)
        if declared := _DECLARATION.fullmatch(body):
            name, second, sign, pipeline = declared.groups()
            value = self._translate(pipeline).text
            if sign == ":=" and not second:
                return f"set {self._declare(name)} = {value}"
            # In Jinja, what a loop assigns is lost after each turn.
            if second or name not in self._scope.variables or any(kind == "range" for kind, _ in self.blocks):
                raise expressions.UnsupportedError("this assignment")
            return f"set {self._scope.variables[name]} = {value}"
        return ""

    def _close(self, word: str, rest: str) -> str:
        if not self.blocks or (rest and not (word == "else" and re.match(r"if\b", rest))):
            raise expressions.UnsupportedError(f"this `{word}`")
        kind, outer = self.blocks.pop() if word == "end" else self.blocks[-1]
        self._scope = outer if word == "end" else outer._replace(variables=dict(outer.variables))
        if word == "end":
            return "endfor" if kind == "range" else "endif"
        return f"elif {self._translate(rest[2:]).text}" if rest else "else"

    def _declare(self, variable: str) -> str:
        """Give a variable a name of its own, as a Jinja `if` has no scope."""
        name = variable[1:] if variable[1:].isidentifier() else f"v{variable[1:]}"
        while name in self._names or name in _RESERVED or keyword.iskeyword(name):
            name += "_"
        self._names.add(name)
        self._scope.variables[variable] = name
        return name

    def _loop(self, clause: str) -> str:
        declared = _DECLARATION.fullmatch(clause)
        over = self._translate(declared[4] if declared else clause)
        key, value = declared.group(1, 2) if declared and declared[2] else ("", declared and declared[1])
        item = self._declare(value or "$item")
        self._scope = self._scope._replace(dot=expressions.Expression(item))
        names = f"{self._declare(key)}, {item}" if key else item
        # Only the data tells a list from a map, which Go walks in the order of its keys.
        if self._exact:
            if not key:
                values = f'{over} | dictsort(true) | map("last")'
                return f"for {item} in ({values} if {over} is mapping else {over} or [])"
            position = self._scope.variables[key]
            return (
                f"for {position} in ({over} | sort(case_sensitive=true) if {over} is mapping"
                f" else range(({over} or []) | length)) %}}{{% set {item} = {over}[{position}]"
            )
        if key in _POSITIONS:
            return f"for {item} in {over} %}}{{% set {self._scope.variables[key]} = loop.index0"
        return f"for {names} in {over} | dictsort" if key else f"for {item} in {over}"
