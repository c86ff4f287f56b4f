"""The declarations of a Go module, read as text. Relies on gofmt's layout."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from talm_py import errors

_LEXEME = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`""", re.S)
_DECLARATION = re.compile(r"^(import|type|func|const|var) (.*(?:\n(?:[\t)}].*)?$)*)", re.M)
_FUNCTION = re.compile(r"(?:\((?:(\w+) )?\*?(\w+)[^)]*\) )?(\w+)(.*?) \{(?=\s|\})(.*)\}", re.S)
_FIELD = re.compile(r"(?:(\w+(?:, \w+)*)\s+(?=[^`\s]))?([^`]+?)\s*(?:`(.*)`)?")


class UnreadableError(errors.TalmError):
    """Source that cannot be put in a table without guessing."""


class Field(NamedTuple):
    """A field of a struct, with its tags."""

    name: str
    type: str
    embedded: bool
    tags: dict[str, str]
    deprecated: bool
    where: errors.Location


@dataclass(frozen=True, eq=False)
class Declaration:
    """A named piece of code without its comments: a type's definition, a function's body or a value."""

    name: str
    code: str
    package: "Package"
    imports: dict[str, str]
    where: errors.Location

    def __str__(self) -> str:
        return f"{self.package.name}.{self.name}"


@dataclass(frozen=True, eq=False)
class Function(Declaration):
    """A function or a method. `generated` says that a tool wrote its file."""

    receiver: str
    parameters: tuple[str, ...]
    generated: bool


@dataclass(frozen=True, eq=False)
class Type(Declaration):
    """A named type. `fields` is None unless it is a struct."""

    alias: bool
    fields: tuple[Field, ...] | None

    def method(self, name: str) -> Function | None:
        """Return the type's own method of this name, or None."""
        return self.package.functions.get(f"{self.name}.{name}")


@dataclass(eq=False)
class Package:
    """The declarations in one folder, without its tests."""

    name: str
    types: dict[str, Type] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)  # methods are under "Type.Method"
    values: dict[str, Declaration] = field(default_factory=dict)
    initializers: list[Function] = field(default_factory=list)


class Module:
    """A Go module, whose packages are read on first use."""

    def __init__(self, root: Path) -> None:
        self.root = root
        declared = re.search(r"^module (\S+)", (root / "go.mod").read_text(encoding="utf-8"), re.M)
        if not declared:
            raise UnreadableError("no module line", where=errors.Location(str(root / "go.mod")))
        self._prefix = declared[1] + "/"
        self._packages: dict[Path, Package] = {}

    def package(self, folder: Path) -> Package:
        """Read the package in a folder."""
        if folder not in self._packages:
            package = self._packages[folder] = Package(folder.name)
            for path in sorted(folder.glob("*.go")):
                if not path.name.endswith("_test.go"):
                    _read_file(path, package)
        return self._packages[folder]

    def find_type(self, name: str, scope: Declaration) -> Type | str:
        """Find the type that `scope` calls `name`; only its full name if it is built in or from another module."""
        package, bare = self._owner(name, scope)
        found = package.types.get(bare) if package else None
        if found and found.alias and re.fullmatch(r"[\w.]+", found.code):
            return self.find_type(found.code, found)
        return found or bare

    def string(self, expression: str, scope: Declaration) -> str:
        """Return the value of a string literal or constant."""
        if literal := re.fullmatch(r'"([^"\\]*)"', expression):
            return literal[1]
        package, bare = self._owner(expression, scope)
        if package and (value := package.values.get(bare)):
            return self.string(value.code, value)
        raise UnreadableError(f"{scope}: `{expression}` is not a string constant", where=scope.where)

    def _owner(self, name: str, scope: Declaration) -> tuple[Package | None, str]:
        qualifier, dot, bare = name.partition(".")
        if not dot:
            return scope.package, name
        path = scope.imports.get(qualifier, qualifier)
        if path.startswith(self._prefix):
            return self.package(self.root / path.removeprefix(self._prefix)), bare
        return None, f"{path}.{bare}"


def _without_comments(lexeme: re.Match[str]) -> str:
    text = lexeme[0]
    if text.startswith("/"):
        return "\n" * text.count("\n")
    # Indented, the lines of a raw string cannot pass for declarations.
    return text.replace("\n", "\n\t\t")


def _read_file(path: Path, package: Package) -> None:
    text = path.read_text(encoding="utf-8")
    source_lines = text.split("\n")
    generated = bool(re.search(r"^// Code generated ", text, re.M))
    code = "\n".join(line.rstrip() for line in _LEXEME.sub(_without_comments, text).split("\n"))
    imports: dict[str, str] = {}
    for keyword, spec, line in _specs(code):
        where = errors.Location(str(path), line)
        if keyword == "import" and (match := re.fullmatch(r'(?:(\S+) )?"(.+)"', spec)):
            imports[match[1] or re.sub(r"[/.]v\d+$|-go$", "", match[2]).rpartition("/")[2]] = match[2]
        elif keyword == "type" and (match := re.fullmatch(r"(\w+)\s+(= )?(.+)", spec, re.S)):
            fields = (
                tuple(_fields(match[3], where, source_lines)) if re.match(r"struct ?\{", match[3]) else None
            )
            package.types[match[1]] = Type(
                match[1], match[3], package, imports, where, bool(match[2]), fields
            )
        elif keyword == "func" and (match := _FUNCTION.fullmatch(spec)):
            name = f"{match[2]}.{match[3]}" if match[2] else match[3]
            parameters = tuple(re.findall(r"(?:^\(|,)\s*(\w+)", match[4]))
            function = Function(
                name, match[5], package, imports, where, match[1] or "", parameters, generated
            )
            package.functions[name] = function
            if name == "init":
                package.initializers.append(function)
        elif keyword in ("const", "var") and (match := re.fullmatch(r"(\w+)[^=\n]*= (.+)", spec, re.S)):
            package.values[match[1]] = Declaration(match[1], match[2], package, imports, where)


def _specs(code: str) -> Iterator[tuple[str, str, int]]:
    """Each top-level declaration with its line; a group in parentheses gives one per member."""
    line, offset = 1, 0
    for match in _DECLARATION.finditer(code):
        line += code.count("\n", offset, match.start())
        offset = match.start()
        keyword, spec = match[1], match[2].rstrip()
        if keyword == "func" or not spec.startswith("(\n"):
            yield keyword, spec, line
            continue
        group = textwrap.dedent(spec[1:-1])
        for member in re.finditer(r"^[^\s)}].*(?:\n(?:[\t)}].*)?$)*", group, re.M):
            yield keyword, member[0].rstrip(), line + group.count("\n", 0, member.start())


def _fields(struct: str, where: errors.Location, source_lines: list[str]) -> Iterator[Field]:
    body = struct[struct.index("{") + 1 : struct.rindex("}")]
    for line, text in enumerate(body.split("\n"), where.line):
        if not text.strip("\t }"):
            continue
        # What does not parse becomes a type that nothing resolves, so it fails only if a document uses it.
        match = _FIELD.fullmatch(text.strip())
        names, type_, tag = match.groups() if match else ("Unparsed", text.strip(), "")
        tags = dict(re.findall(r'(\w+):"([^"]*)"', tag or ""))
        deprecated = _is_deprecated(source_lines, line)
        for name in (names or type_.lstrip("*").rpartition(".")[2]).split(", "):
            yield Field(name, type_, not names, tags, deprecated, errors.Location(where.file, line))


def _is_deprecated(source_lines: list[str], line: int) -> bool:
    for index in range(line - 2, -1, -1):
        comment = source_lines[index].strip()
        if not comment.startswith("//"):
            break
        if re.match(r"//\s*Deprecated:", comment):
            return True
    return False
