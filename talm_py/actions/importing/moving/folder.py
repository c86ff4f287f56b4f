"""The other tool's folder, which is only read."""

import os
import pathlib
import re
from collections.abc import Callable, Collection

from .... import errors
from ....project import files
from ....secrets import sops
from ....talos import decode
from ....yamltree import nodes, reader, writer
from . import marks as marking

_ENVELOPE = "ENC[AES256_GCM,"
_SOPS_FORMATS = {".yaml": "yaml", ".yml": "yaml", ".json": "json", ".env": "dotenv", ".ini": "ini"}
# These give a document its shape, and SOPS encrypts them only because it encrypts everything.
_STRUCTURE = ("apiVersion", "kind", "$patch", "$$patch", "op")


class Folder:
    """Reads files by their path from the folder, and gathers the secrets and the notes that come of them."""

    def __init__(self, root: pathlib.Path, marks: marking.Marks, notes: list[errors.Problem]) -> None:
        self.root, self.marks, self._notes = root, marks, notes
        self._clear: dict[str, str] = {}

    def note(self, message: str, where: errors.Location | None, hint: str | None = None) -> None:
        """Add a warning, once."""
        problem = errors.Problem(self.marks.describe(message), where, hint)
        self._notes += [] if problem in self._notes else [problem]

    def note_unknown_keys(self, holder: nodes.Map, known: Collection[str], tool: str) -> None:
        """Name each key that is left behind because the tool does not know it either."""
        for key, node in holder.entries.items():
            if key not in known:
                hint = decode.suggest(key, known) or "if an older release used it, write a patch for it"
                self.note(f"`{key}` is left behind: today's {tool} ignores it too", node.where, hint)

    def label(self, name: str) -> str:
        """Name a file in messages."""
        return os.path.normpath(self.root / name)

    def has(self, name: str) -> bool:
        """Tell whether a file exists."""
        return "\0" not in name and (self.root / name).is_file()

    def raw(self, name: str, named_at: errors.Location | None = None) -> str:
        """Read a file as it is."""
        if named_at and not self.has(name):
            message = f"there is no file {self.marks.describe(self.label(name))}"
            raise errors.TalmError(message, where=named_at, hint=f"a path starts from {self.root}")
        return files.read(self.root / name, self.label(name))

    def is_encrypted(self, name: str) -> bool:
        """Tell whether SOPS wrote a file, in any of its formats."""
        pattern = rf"""(?m)(?:^|[\s_"{{,])mac"?\s*[:=]\s*"?{re.escape(_ENVELOPE)}"""
        return re.search(pattern, self.raw(name)) is not None

    def clear(self, name: str, named_at: errors.Location | None = None, *, any_format: bool = False) -> str:
        """Read a file's clear text. It is YAML, unless `any_format` lets its name say."""
        text = self.raw(name, named_at)
        if name not in self._clear and self.is_encrypted(name):
            kind = _SOPS_FORMATS.get(pathlib.PurePath(name).suffix, "binary") if any_format else "yaml"
            self._clear[name] = sops.decrypt(self.root / name, self.label(name), kind)
        return self._clear.get(name, text)

    def marked(
        self,
        name: str,
        named_at: errors.Location | None = None,
        expand: Callable[[str, errors.Location], str] = lambda text, _: text,
    ) -> str:
        """Read a YAML file, with a mark for each value that SOPS encrypted. `expand` may change such a value."""
        text = self.raw(name, named_at)
        if not self.is_encrypted(name):
            return text
        source = nodes.Source(self.label(name))
        sealed, clear = (
            [root for root in reader.load(each, source) if not nodes.is_null(root)]
            for each in (text, self.clear(name))
        )
        documents = []
        for locked, root in zip(sealed, clear, strict=False):
            places = {path: leaf.where for path, leaf in nodes.leaves(locked) if sops.is_envelope(leaf)}
            secret = {
                id(leaf): places[path]
                for path, leaf in nodes.leaves(root)
                if path in places and path[-1] not in _STRUCTURE
            }

            def hide(leaf: nodes.Scalar, secret: dict[int, errors.Location] = secret) -> nodes.Node:
                if id(leaf) not in secret or isinstance(leaf.value, bool):
                    return leaf
                value = expand(leaf.text, secret[id(leaf)])
                return nodes.string(self.marks.mark(value, is_typed=not isinstance(leaf.value, str)), leaf)

            documents.append(nodes.map_scalars(root, hide))
        if re.search(rf"(?m)^\s*#\s*{re.escape(_ENVELOPE)}", text):
            self.note("its comments are left behind, as they were encrypted", errors.Location(source.file))
        return writer.dump(documents)


def section(holder: nodes.Map, key: str) -> nodes.Map:
    """Give the mapping at a key, which is empty if the key is unset."""
    node = holder.find(key)
    if nodes.is_null(node):
        return nodes.Map({}, holder.source, holder.line)
    assert node is not None
    if not isinstance(node, nodes.Map):
        raise errors.TalmError(
            f"`{key}` must be a mapping", where=node.where, hint="write `key: value` lines"
        )
    return node


def _items(holder: nodes.Map, key: str, kind: type, what: str) -> None:
    node = holder.find(key)
    if node is None or nodes.is_null(node):
        return
    wrong = (
        [item for item in node.items if not isinstance(item, kind)] if isinstance(node, nodes.Seq) else [node]
    )
    if wrong:
        hint = "start each item with `- `" + ("; an inline patch is text, after `- |-`" * (key == "patches"))
        raise errors.TalmError(f"`{key}` must be a list of {what}", where=wrong[0].where, hint=hint)


def maps(holder: nodes.Map, key: str) -> list[nodes.Map]:
    """List the mappings at a key, and refuse anything else there."""
    _items(holder, key, nodes.Map, "mappings")
    return holder.maps(key)


def texts(holder: nodes.Map, key: str) -> list[nodes.Scalar]:
    """List the scalars at a key, and refuse anything else there."""
    _items(holder, key, nodes.Scalar, "texts")
    return [item for item in holder.scalars(key) if not nodes.is_null(item)]


def text(holder: nodes.Map, key: str) -> str:
    """Give the text at a key, which is empty if the key is unset, and refuse a list or a mapping there."""
    node = holder.find(key)
    if node is not None and not isinstance(node, nodes.Scalar):
        raise errors.TalmError(f"`{key}` must be one plain value", where=node.where)
    return holder.text(key)


def required(holder: nodes.Map, key: str) -> str:
    """Give the text at a key that must be set."""
    if not text(holder, key):
        where = (holder.find(key) or holder).where
        raise errors.TalmError(f"`{key}` is missing or empty", where=where, hint="set it, and import again")
    return holder.text(key)
