"""Change a document with ruamel.yaml's round trip. Only `edit` imports this, and only when it edits."""

import io
import itertools
import re
import warnings
from collections.abc import Mapping
from typing import Any

import ruamel.yaml
from ruamel.yaml import comments, error, representer, resolver, scalarstring, tokens

from .. import textdiff
from . import nodes, writer

_SECTION = re.compile(r"( *)[^\s#-][^#]*: *(?:[&!]\S+ *)*(?:#.*)?")


class _TextResolver(resolver.VersionedResolver):
    """Leaves every plain scalar as text, so that `1.10`, `0o17`, `~` and `<<` are written as they were read."""

    @property
    def versioned_resolver(self) -> Any:
        return {"": [("tag:yaml.org,2002:null", re.compile("^$"))]}


class _Representer(representer.RoundTripRepresenter):
    """Also writes the anchors that no alias uses."""

    def represent_data(self, data: Any) -> Any:
        if _anchor(data):
            data.anchor.always_dump = True
        return super().represent_data(data)


def rewrite(text: str, old: nodes.Map, new: nodes.Map, blocks: Mapping[str, str]) -> tuple[str, str]:
    """Write a document twice in ruamel's layout: as it is, and changed from `old` to `new`.

    `blocks` gives the text, comments included, of top-level entries that are new.
    """
    with warnings.catch_warnings(action="ignore", category=error.YAMLWarning):
        editor = _Editor(text)
        before = editor.dump(editor.load(text)) if text else ""
        root = editor.load(text) if old.entries else comments.CommentedMap()
        editor.change_map(root, old, new)
        for key, block in blocks.items():
            editor.take_block(root, key, block)
        return before, editor.dump(root)


class _Editor:
    def __init__(self, text: str) -> None:
        self._aliased = set(re.findall(r"\*([\w-]+)", text))
        self._step, self._dash = _indentation(text)
        item = re.search(r"(?m)^ *(- +)(?:[^\s#]+:|-)(?: |$)", text)
        self._item = len(item[1]) if item else 2

    def _yaml(self) -> ruamel.yaml.YAML:
        yaml = ruamel.yaml.YAML()
        yaml.Resolver, yaml.Representer = _TextResolver, _Representer
        yaml.preserve_quotes, yaml.width = True, 2**31
        yaml.indent(mapping=self._step, sequence=self._dash + self._item, offset=self._dash)
        return yaml

    def load(self, text: str) -> Any:
        # ruamel refuses tabs between tokens, which Talos takes.
        return self._yaml().load(re.sub(r"(?m)(?<=:)\t+|\t+(?= *(?:#|$))", " ", text))

    def dump(self, root: Any) -> str:
        out = io.StringIO()
        self._yaml().dump(root, out)
        return out.getvalue()

    def change_map(self, held: Any, old: nodes.Map, new: nodes.Map) -> None:
        for key in old.entries.keys() - new.entries.keys():
            held.pop(key, None)
        order = list(new.entries)
        for index, (key, node) in enumerate(new.entries.items()):
            was = old.entries.get(key)
            if was and key in held:
                self._change(held, key, was, node)
            elif was is None or nodes.meaning(was) != nodes.meaning(node):  # then it overrides a `<<`
                places = {each: at for at, each in enumerate(held)}
                at = next((places[each] for each in order[index:] if each in places), len(places))
                held.insert(at, _key(key), self._fresh(node))

    def _change_list(self, held: Any, old: nodes.Seq, new: nodes.Seq) -> None:
        meanings = [[nodes.meaning(item) for item in each.items] for each in (old, new)]
        for _, start, end, first, last in reversed(textdiff.opcodes(meanings[0], meanings[1])):
            paired = min(end - start, last - first)
            for offset in range(paired):
                self._change(held, start + offset, old.items[start + offset], new.items[first + offset])
            for index in reversed(range(start + paired, end)):
                del held[index]
            for offset, item in enumerate(new.items[first + paired : last], start + paired):
                held.insert(offset, self._fresh(item))

    def _change(self, holder: Any, step: str | int, old: nodes.Node, new: nodes.Node) -> None:
        if type(old) is type(new) and nodes.meaning(old) == nodes.meaning(new):
            return
        held = holder[step]
        anchor = _anchor(held)
        # What an alias also stands for is replaced, not changed, and its anchor moves to that alias.
        in_place = anchor not in self._aliased and old.tag == new.tag and old.data() and new.data()
        if in_place and isinstance(old, nodes.Map) and isinstance(new, nodes.Map):
            self.change_map(held, old, new)
        elif in_place and isinstance(old, nodes.Seq) and isinstance(new, nodes.Seq):
            self._change_list(held, old, new)
        else:
            if isinstance(step, int) and not isinstance(new, nodes.Scalar):
                holder.ca.items.pop(step, None)  # ruamel garbles the item around it; the merge puts it back
            holder[step] = None  # or ruamel would give any new text the old quotes
            holder[step] = value = self._fresh(new, held)
            if anchor and anchor not in self._aliased and hasattr(value, "yaml_set_anchor"):
                value.yaml_set_anchor(anchor)

    def _fresh(self, node: nodes.Node, replaced: Any = None) -> Any:
        """Make ruamel's form of a new value. Our writer spells its scalars, as it knows what needs quotes."""
        if isinstance(node, nodes.Map) and node.tag is None:
            return comments.CommentedMap((_key(key), self._fresh(each)) for key, each in node.entries.items())
        if isinstance(node, nodes.Seq) and node.tag is None:
            return comments.CommentedSeq(map(self._fresh, node.items))
        if isinstance(node, nodes.Scalar) and isinstance(node.value, str) and node.tag is None:
            if isinstance(replaced, scalarstring.SingleQuotedScalarString) and node.text.isprintable():
                return scalarstring.SingleQuotedScalarString(node.text)
            if isinstance(node, nodes.Quoted) or isinstance(replaced, scalarstring.DoubleQuotedScalarString):
                return scalarstring.DoubleQuotedScalarString(node.text)
        return self._yaml().load(writer.dump([nodes.Map({"value": node}, node.source, 0)]))["value"]

    def take_block(self, root: Any, key: str, block: str) -> None:
        """Give a top-level entry the spelling and the comments that it has in `block`."""
        if root.fa.flow_style():
            return
        step = _indentation(block)[0]
        given = self.load(
            re.sub(r"(?m)^ +(?=#)", lambda old: " " * (len(old[0]) * self._step // step), block)
        )
        root[key] = given[key]
        slots = root.ca.items[key] = given.ca.items.get(key, [None] * 4)
        above = itertools.takewhile(lambda line: line.strip()[:1] in ("", "#"), block.splitlines(True))
        slots[1] = [tokens.CommentToken(line, error.CommentMark(0)) for line in above]


def _anchor(value: Any) -> str | None:
    return getattr(getattr(value, "anchor", None), "value", None)


def _key(text: str) -> str:
    return text if writer.inline(text) == text else scalarstring.DoubleQuotedScalarString(text)


def _indentation(text: str) -> tuple[int, int]:
    """Measure how far the text first indents a mapping, and a list's dash."""
    lines = [line for line in text.splitlines() if line.strip()[:1] not in ("", "#")]
    found: dict[bool, int] = {}
    for line, below in itertools.pairwise(lines):
        if section := _SECTION.fullmatch(line):
            width = len(below) - len(below.lstrip(" ")) - len(section[1])
            is_list = below.lstrip().startswith("- ")
            if width > 0 or (is_list and width == 0):
                found.setdefault(is_list, width)
    step = found.get(False) or found.get(True) or 2
    return step, found.get(True, step)
