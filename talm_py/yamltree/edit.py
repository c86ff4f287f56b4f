"""Every edit of a user's YAML. Comments, anchors, quotes, line ends and layout stay as they were.

Each function takes a file's text and gives the new text. That is read again first, and the edit is refused unless
it means exactly what was asked for.
"""

import contextlib
import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .. import errors
from . import comments, linemerge, nodes, reader, writer

_HEAD = re.compile(r"\ufeff?(?:(?:%.*|(?:---)?[ \t]*(?:#.*)?)\r?(?:\n|\Z))*(?:--- +)?")
_TAIL = re.compile(r"(?m)^(?:---|\.\.\.)(?=\s|\Z)|\Z")


class _Parts(NamedTuple):
    """A file, cut around its one document: the BOM, leading comments and markers are outside `body`."""

    head: str
    body: str
    tail: str


def set_value(text: str, file: str, path: tuple[str, ...], value: object, *, last: bool = False) -> str:
    """Set the value at a path, and add its key and the sections above it if need be. A string is quoted.

    A new key comes first, where it cannot be taken for the next section's, unless it is to be `last`.
    """
    old = reader.load_map(text, file)
    node = (
        nodes.Quoted(value, value, old.source, 0)
        if isinstance(value, str)
        else nodes.build(value, old.source)
    )
    new = old.having(old.entries | {path[0]: _with_value(old.find(path[0]), path[1:], node, last)})
    nearest = next(filter(None, (old.find(*path[:depth]) for depth in range(len(path), -1, -1))))
    hint = f"set `{'.'.join(path)}` to {writer.as_json(value)} by hand"
    return _edit(text, old, new, {}, errors.Problem("cannot change this value in place", nearest.where, hint))


def set_data(text: str, file: str, data: Mapping[str, Any]) -> str:
    """Make a file hold `data`, and touch only what differs. The data may be secret, so no error shows it."""
    old = reader.load_map(text, file)
    new = _keep_spelling(nodes.build_map(data, old.source), old)
    assert isinstance(new, nodes.Map)
    return set_tree(text, file, new)


def set_tree(text: str, file: str, new: nodes.Map) -> str:
    """Make a file hold a tree, with its tags, and touch only what differs."""
    old = reader.load_map(text, file)
    hint = "write it as plain `key: value` lines, without anchors or `<<`, and run this again"
    return _edit(text, old, new, {}, errors.Problem("cannot change this file in place", old.where, hint))


def remove_entry(text: str, file: str, path: tuple[str, ...]) -> str:
    """Remove the key at a path. The comments on its own lines go with it, and all others stay."""
    old = reader.load_map(text, file)
    entry, new = old.find(*path), _without(old, path)
    assert entry is not None
    lines = text.splitlines(keepends=True)
    first, last = entry.line - 1, max(each.line for each in nodes.walk(entry))
    with contextlib.suppress(errors.TalmError):
        shorter = "".join(lines[:first] + lines[last:])
        if nodes.meaning(reader.load_map(shorter, file)) == nodes.meaning(new):
            return shorter
    hint = f"delete `{'.'.join(path)}` by hand, and run this again"
    return _edit(text, old, new, {}, errors.Problem("cannot remove this in place", entry.where, hint))


def _without(section: nodes.Map, path: tuple[str, ...]) -> nodes.Map:
    inner = section.entries[path[0]]
    if path[1:] and isinstance(inner, nodes.Map):
        return section.having(section.entries | {path[0]: _without(inner, path[1:])})
    return section.having({key: node for key, node in section.entries.items() if key != path[0]})


def add_missing(text: str, file: str, defaults: str, defaults_file: str) -> str:
    """Append the top-level entries of `defaults` that a file lacks, with their comments."""
    old, offered = reader.load_map(text, file), reader.load_map(defaults, defaults_file)
    blocks = {key: block for key, block in _blocks(defaults, offered) if key not in old.entries}
    new = old.having(old.entries | {key: offered.entries[key] for key in blocks})
    hint = f"copy {', '.join(f'`{key}`' for key in blocks)} from {defaults_file} by hand, and run this again"
    return _edit(text, old, new, blocks, errors.Problem("cannot add keys to this file", old.where, hint))


def json_step(text: str) -> str | None:
    """Tell how a JSON text indents: "" if it is on one line, and None if it is no JSON."""
    try:
        json.loads(text)
    except ValueError:
        return None
    indented = re.search(r"\n([ \t]*)\S", text.strip())
    return (indented[1] or "  ") if indented else ""


def _edit(text: str, old: nodes.Map, new: nodes.Map, blocks: dict[str, str], refusal: errors.Problem) -> str:
    if "\r" in text and "\n" not in text:
        return _edit(text.replace("\r", "\n"), old, new, blocks, refusal).replace("\n", "\r")
    for changed in _attempts(text, old, new, blocks):
        with contextlib.suppress(errors.TalmError):
            found = reader.load_map(changed, old.source.file)
            if nodes.meaning(found) == nodes.meaning(new) and _comments(text) <= _comments(changed):
                return changed
    raise errors.TalmError(refusal.message, where=refusal.where, hint=refusal.hint)


def _comments(text: str) -> set[str]:
    return {each.text for each in comments.find(text.removeprefix("\ufeff"))}


def _attempts(text: str, old: nodes.Map, new: nodes.Map, blocks: dict[str, str]) -> Iterator[str]:
    """Give texts that may hold `new`, the least changed first."""
    if nodes.meaning(old) == nodes.meaning(new):
        yield text
    head, body, tail = _cut(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    if head.strip("\ufeff") and not body and not head.endswith("\n"):
        head += newline
    step = json_step(body) if old.entries or text.strip("\ufeff \r\n") == "{}" else None
    if step is not None:
        before, after = (writer.dump_json(each, step if old.entries else "  ") + "\n" for each in (old, new))
    else:
        from . import roundtrip  # only the commands that edit pay for importing ruamel

        if blocks and re.search(r"(?:\A\ufeff?|\n[ \t\r]*\n)\Z", head + body):
            first = next(iter(blocks))
            blocks = blocks | {first: blocks[first].lstrip("\n")}
        try:
            before, after = roundtrip.rewrite(body.replace("\r\n", "\n"), old, new, blocks)
        except Exception:  # ruamel fails on rare layouts with whatever Python raised, and quotes the file
            return
    merged = linemerge.merge(body, before, after, newline)
    if body and not body.endswith("\n"):
        yield head + merged.removesuffix(newline) + tail
    yield head + merged + tail
    # A block of text at the very end changes with the line end that follows it, unless its header does too.
    yield head + after.replace("\n", newline) + tail


def _cut(text: str) -> _Parts:
    start = next(_HEAD.finditer(text)).end()
    end = next(_TAIL.finditer(text[start:])).start() + start
    return _Parts(text[:start], text[start:end], text[end:])


def _with_value(
    holder: nodes.Node | None, path: tuple[str, ...], value: nodes.Node, last: bool
) -> nodes.Node:
    """Copy a section with a value set."""
    if not path:
        return value
    if not (isinstance(holder, nodes.Map) or nodes.is_null(holder)):
        assert holder is not None
        raise errors.TalmError(
            f"cannot set `{path[0]}`, as this is not a mapping",
            where=holder.where,
            hint="write it as `key: value` pairs",
        )
    section = holder if isinstance(holder, nodes.Map) else nodes.Map({}, value.source, 0)
    entry = {path[0]: _with_value(section.find(path[0]), path[1:], value, last)}
    return section.having(
        section.entries | entry if last or path[0] in section.entries else entry | section.entries
    )


def _keep_spelling(new: nodes.Node, old: nodes.Node | None) -> nodes.Node:
    """Put the file's own nodes wherever plain data repeats them, as such data has lost tags and spellings."""
    if old is not None and repr(new.data()) == repr(old.data()):
        return old
    if isinstance(new, nodes.Map) and isinstance(old, nodes.Map):
        return old.having({key: _keep_spelling(child, old.find(key)) for key, child in new.entries.items()})
    if isinstance(new, nodes.Seq) and isinstance(old, nodes.Seq):
        same, placed = {repr(item.data()): item for item in old.items}, dict(enumerate(old.items))
        return old.having(
            [
                _keep_spelling(item, same.get(repr(item.data()), placed.get(at)))
                for at, item in enumerate(new.items)
            ]
        )
    return new


def _blocks(text: str, tree: nodes.Map) -> Iterator[tuple[str, str]]:
    """Give each top-level entry as text that stands alone: a blank line, the comments above it, and itself."""
    head, body, _ = _cut(text)
    lines = (head + body).removeprefix("\ufeff").replace("\r\n", "\n").split("\n")

    def start(node: nodes.Node) -> int:
        at, mark = node.line - 1, re.sub(r"\S.*", "#", lines[node.line - 1])
        while at > 0 and lines[at - 1].startswith(mark):
            at -= 1
        return at

    starts = [*map(start, tree.entries.values()), len(lines)]
    for at, (key, node) in enumerate(tree.entries.items()):
        entry = tree.having({key: node})
        block = textwrap.dedent("\n".join(lines[starts[at] : starts[at + 1]])).rstrip() + "\n"
        # An entry of a JSON file, or one with an alias, does not stand alone as written.
        yield key, "\n" + (block if _stands_alone(block, entry) else writer.dump([entry]))


def _stands_alone(block: str, entry: nodes.Map) -> bool:
    try:
        return not block.startswith("{") and nodes.meaning(reader.load_map(block, "")) == nodes.meaning(entry)
    except errors.TalmError:
        return False
