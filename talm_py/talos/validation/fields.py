"""A cursor on a config's fields, set or not, that reports findings where the user can mend them."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence

from ... import errors
from ...yamltree import nodes, scalars
from .. import config as configs
from .. import decode, literals

_Problems = list[errors.Problem]


class Findings:
    """The errors and warnings of one config, and the way in to its fields."""

    def __init__(self, config: configs.Config) -> None:
        self.config = config
        self.errors: _Problems = []
        self.warnings: _Problems = []

    def document(self, kind: str, name: str = "") -> "Field":
        """Return a document as a field, which is not set if the config lacks it."""
        found = self.config.find(kind, name)
        return self.root(found) if found else Field(self, kind, None, None, "")

    def documents(self, *kinds: str) -> list["Field"]:
        """Return every document of these kinds."""
        return [self.root(document) for document in self.config.all(*kinds)]

    def root(self, document: configs.Document) -> "Field":
        """Return a document of this config as a field."""
        return Field(self, str(document), document.body, None, "")

    @functools.cached_property
    def legacy(self) -> "Field":
        return self.document(configs.LEGACY)

    def locate(self, node: nodes.Node) -> "Field":
        """Find the field that holds a node of this config. It searches, so call it only to report."""
        pending = [self.root(document) for document in self.config.documents]
        while (found := pending.pop()).node is not node:
            pending += found
        return found


class Field:
    """One field of a config, set or not. It is true when set to anything but a zero value.

    Messages name paths, since any value may be a secret.
    """

    __slots__ = ("_document", "_parent", "findings", "key", "node")

    def __init__(
        self,
        findings: Findings,
        document: str,
        node: nodes.Node | None,
        parent: "Field | None",
        key: str | int,
    ) -> None:
        self.findings, self._document, self.node, self._parent, self.key = (
            findings,
            document,
            node,
            parent,
            key,
        )

    def __getitem__(self, path: str) -> "Field":
        current = self
        for key in path.split("."):
            node = current.node
            child = node.entries.get(key) if isinstance(node, nodes.Map) else None
            current = Field(self.findings, self._document, child, current, key)
        return current

    def __iter__(self) -> Iterator["Field"]:
        """The items of a list, or the values of a map."""
        if isinstance(self.node, nodes.Seq):
            for index, item in enumerate(self.node.items):
                yield Field(self.findings, self._document, item, self, index)
        elif isinstance(self.node, nodes.Map):
            for key, item in self.node.entries.items():
                yield Field(self.findings, self._document, item, self, key)

    def __bool__(self) -> bool:
        if isinstance(self.node, nodes.Map):
            return bool(self.node.entries)
        return bool(self.node.items if isinstance(self.node, nodes.Seq) else self.value)

    def __str__(self) -> str:
        return f"`{decode.label(self._document, self._path)}`"

    @property
    def present(self) -> bool:
        return not nodes.is_null(self.node)

    @property
    def value(self) -> object:
        return self.node.value if isinstance(self.node, nodes.Scalar) else None

    @property
    def text(self) -> str:
        return self.node.text if isinstance(self.node, nodes.Scalar) and self.node.value is not None else ""

    @property
    def number(self) -> int:
        return self.value if isinstance(self.value, int) else 0

    @property
    def seconds(self) -> float:
        try:
            return literals.duration(self.text or "0") / 10**9
        except ValueError:  # a field that the project lets through is not decoded
            return 0

    @property
    def written(self) -> errors.Location | None:
        """Where someone wrote this field or, for one that is not set, its section."""
        holder = self._nearest
        if holder.node is None or holder.node.line:
            return holder.node.where if holder.node else None
        # `machine` and `cluster` hold too much for any line in them to be the cause.
        if self._document == configs.LEGACY and len(holder._path) < 2:
            return None
        return next((leaf.where for _, leaf in nodes.leaves(holder.node) if leaf.line), None)

    @property
    def where(self) -> errors.Location:
        return self.written or (self._nearest.node or self.findings.config.documents[0].body).where

    @property
    def _nearest(self) -> "Field":
        return self._parent._nearest if self.node is None and self._parent is not None else self

    @property
    def _path(self) -> nodes.Path:
        return () if self._parent is None else (*self._parent._path, self.key)

    def problem(
        self, complaint: str, hint: str | None = None, cause: "Field | None" = None
    ) -> errors.Problem:
        """Describe a fault of this field. `cause` is blamed instead when nobody wrote this one."""
        where = self.where
        if cause is not None and not (self.node and self.written):
            where = (cause.written if cause.node else None) or where
        odd_space = None if "\n" in self.text else scalars.explain_odd_space(self.text)
        return errors.Problem(f"{self} {complaint}", where, odd_space or hint)

    def error(self, complaint: str, hint: str | None = None, cause: "Field | None" = None) -> None:
        """Record an error. `complaint` completes a sentence that starts with the field's path."""
        if not self._is_waived:
            self.findings.errors.append(self.problem(complaint, hint, cause))

    @property
    def _is_waived(self) -> bool:
        """Whether this is in a section of v1alpha1 that the config leaves out, and that its release can do without."""
        if self.node is not None or self._document != configs.LEGACY or len(self._path) < 2:
            return False
        top, key = map(str, self._path[:2])
        section = self.findings.config.schema.type_at(configs.LEGACY, (top,)).fields.get(key)
        return bool(section and section.waived) and self.findings.config.legacy.find(top, key) is None

    def warn(self, complaint: str, hint: str | None = None, cause: "Field | None" = None) -> None:
        """Record a warning, worded as for `error`."""
        self.findings.warnings.append(self.problem(complaint, hint, cause))

    def required(self, hint: str | None = None) -> bool:
        """Record an error unless the field is set, and tell whether it is."""
        if not self:
            self.error("is required", hint)
        return bool(self)

    def must_be(self, what: str, test: Callable[[str], object], hint: str | None = None) -> bool:
        """Record an error unless the text passes `test`, which fails by a false result or by ValueError."""
        try:
            passed = bool(test(self.text))
        except ValueError:
            passed = False
        if not passed:
            self.error(f"must be {what}", hint)
        return passed

    def one_of(self, choices: Collection[str]) -> bool:
        """Record an error unless the text is one of the choices. A "" among them makes the field optional.

        A field under `validation.allow` may hold any word, as a newer Talos may know more, and any field a
        word that the project learned for it.
        """
        if self.text in choices:
            return True
        kind, schema = self._document.partition("/")[0], self.findings.config.schema
        is_learned = self.text in schema.type_at(kind, self._path).words
        if is_learned or (self.text and decode.is_allowed(kind, self._path, schema)):
            return False
        named = [choice for choice in choices if choice]
        self.error(f"must be {'one of ' if len(named) > 1 else ''}{', '.join(named)}")
        return False

    def between(self, low: int, high: int) -> bool:
        """Record an error unless the number is in this range, both ends included."""
        if not low <= self.number <= high:
            self.error(f"must be from {low} to {high}")
        return low <= self.number <= high

    def not_negative(self) -> None:
        """Record an error for a negative number or duration."""
        if self.text.startswith("-"):
            self.error("cannot be negative")

    def excludes(self, other: "Field", hint: str | None = None) -> None:
        """Record an error if both fields are set."""
        if self and other:
            self.clash(other, hint)

    def clash(self, other: "Field", hint: str | None = None) -> None:
        """Record that two fields contradict each other, with both places if they are in different files."""
        here, there = self.written, other.written
        place = f" ({there})" if here and there and here.file != there.file else ""
        self.error(f"cannot be set beside {other}{place}", hint, other)


def unique(
    found: Collection[Field], what: str, identity: Callable[[Field], object] = lambda f: f.text
) -> None:
    """Record an error for each field that repeats an earlier one."""
    first: dict[object, Field] = {}
    for each in found:
        if (earlier := first.setdefault(identity(each), each)) is not each:
            hint = "lists append when patches merge, so two layers may each have added it"
            each.error(f"repeats the {what} of {earlier} ({earlier.where})", hint, earlier)


def find_named(name: Field, kinds: Sequence[str]) -> Field | None:
    """Return the document of one of these kinds that a field names, or record an error."""
    found = next((each for each in name.findings.documents(*kinds) if each["name"].text == name.text), None)
    if found is None:
        name.error(f"names no {' or '.join(kinds)} document")
    return found
