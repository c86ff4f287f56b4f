"""talhelper's variables: the `talenv` files, the environment, and `${NAME}` in text."""

import io
import re
from collections.abc import Iterator, Mapping

from yaml import cyaml, emitter, events

from .... import errors
from ....secrets import fields, sops
from ....yamltree import comments, nodes, reader
from . import folder as folders

# A later file wins over an earlier one, and all of them over the environment.
FILES = ("talenv.yaml", "talenv.sops.yaml", "talenv.yml", "talenv.sops.yml")
_USE = re.compile(r"\$(?:\$|(?P<bare>\w+)|\{(?P<name>\w+)(?:(?P<op>:?[-=+])(?P<other>[^}\n]*))?\})", re.ASCII)
# The files look like YAML, and are read as dotenv: a value is the rest of its line, or what is in its quotes.
_ENTRY = re.compile(
    r"""^[ \t]*(?:export +)?(?P<name>[\w.]+)[ \t]*[:=][ \t]*"""
    r"""(?:"(?P<double>(?:\\.|[^"\\])*)"|'(?P<single>[^']*)'|(?P<bare>.*?))(?:[ \t]+#.*|[ \t]*)$""",
    re.MULTILINE | re.ASCII,
)
_ESCAPES = {"n": "\n", "r": "\r", "$": "\\$"}
_EARLIER = re.compile(r"(\\)?\$\{?([A-Z0-9_]+)\}?")


class Variables:
    """The variables of one folder. Those that are encrypted, look secret or come from the environment are marks."""

    def __init__(self, folder: folders.Folder, environment: Mapping[str, str]) -> None:
        self._folder, self._environment = folder, environment
        self._values: dict[str, str] = {}
        for name in filter(folder.has, FILES):
            self._values |= self._read(name)

    def _read(self, file: str) -> dict[str, str]:
        folder, found = self._folder, dict[str, str]()
        text, encrypted = folder.clear(file), set()
        if folder.is_encrypted(file):
            sealed = reader.load_map(folder.raw(file), folder.label(file))
            encrypted = {key for key, node in sealed.entries.items() if sops.is_envelope(node)}
        for entry in _ENTRY.finditer(text):
            name, value = entry["name"], entry["single"] or entry["bare"] or ""
            if re.fullmatch(r"[|>][-+]?", entry["bare"] or ""):
                where = errors.Location(folder.label(file), text.count("\n", 0, entry.start()) + 1)
                hint = r"write it on one line, in double quotes, with \n"
                raise errors.TalmError(f"talhelper cannot read `{name}` as a block", where=where, hint=hint)
            if entry["double"]:
                value = re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), entry["double"])
            if entry["single"] is None:
                value = _EARLIER.sub(lambda m: m[0][1:] if m[1] else found.get(m[2], ""), value)
            # A plain file may be one that git ignores.
            if name in encrypted or fields.find("", nodes.build({name: value}, nodes.Source(file))):
                value = folder.marks.mark(value, name, is_typed=True, encrypted=name in encrypted)
            found[name] = value
        return found

    def _look_up(self, name: str, where: errors.Location) -> str | None:
        if name in self._values or name not in self._environment:
            return self._values.get(name)
        self._folder.note(f"`{name}` was filled in from the environment", where)
        return self._folder.marks.mark(self._environment[name], name, is_typed=True, encrypted=False)

    def expand(self, text: str, where: errors.Location, *, is_secret: bool = False) -> str:
        """Fill in the variables of a text that starts at `where`. Raises with each one that has no value."""
        problems = []

        def fill(use: re.Match[str]) -> str:
            name, op = use["bare"] or use["name"], use["op"] or ""
            if name is None:
                return "$"
            place = where._replace(line=max(where.line, 1) + text.count("\n", 0, use.start()))
            value = self._look_up(name, place)
            is_set = bool(value) if op.startswith(":") else value is not None
            if op and is_set == op.endswith("+"):
                return self.expand(use["other"], place, is_secret=is_secret)
            if not op and not value:
                # What follows a `$` in a secret is a piece of it.
                shown = "a variable in this secret" if is_secret else f"the variable `{name}`"
                hint = "set it in talenv.yaml or the environment, as for `talhelper genconfig`; `$$` is a plain `$`"
                problems.append(errors.Problem(f"{shown} has no value", place, hint))
            return "" if op.endswith("+") else value or ""

        filled = _USE.sub(fill, text)
        if problems:
            raise errors.ProblemsError(problems)
        return filled

    def expand_yaml(self, text: str, file: str) -> str:
        """Fill in the variables of a YAML file. Its comments stay as they are, since talhelper skips them."""
        reader.load(text, nodes.Source(file))
        remarks = {each.line: len(each.before) for each in comments.find(text)}
        lines = enumerate(text.split("\n"), 1)
        escaped = (
            line[: remarks[at]] + line[remarks[at] :].replace("$", "$$") if at in remarks else line
            for at, line in lines
        )
        return self.expand("\n".join(escaped), errors.Location(file))

    def expand_between_actions(self, text: str, where: errors.Location) -> str:
        """Fill in the variables of a part of a template. That is no YAML yet, so comments go by their looks."""
        return self.expand(re.sub(r"(?m)^ *#.*", lambda found: found[0].replace("$", "$$"), text), where)


class _Emitter(emitter.Emitter):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def rewrite_as_yaml(text: str, file: str) -> str:
    """Write a file as talhelper does before it fills in variables: as YAML, without comments, in Go's layout."""
    reader.load(text, nodes.Source(file))
    out = io.StringIO()
    writing = _Emitter(out, indent=2, width=1 << 30, allow_unicode=True)
    for event in _events(text):
        writing.emit(event)
    return re.sub(r"(?m)^\.\.\.\n", "", re.sub(r"(?m)^--- ", "---\n", out.getvalue()))


def _events(text: str) -> Iterator[events.Event]:
    loader = cyaml.CBaseLoader(text)
    while (event := loader.get_event()) is not None:
        if isinstance(event, events.DocumentStartEvent | events.DocumentEndEvent):
            event.explicit = False
        yield event
