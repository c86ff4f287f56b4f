"""Strict decoding of one document against a release's field tables."""

import difflib
from collections.abc import Iterable

from .. import errors
from ..yamltree import nodes, scalars
from . import scalar_types
from . import schema as schemas

_STRING = schemas.Type("string")
# Talos holds these scalars in structs, so `{}` may read as an unset one.
_GO_STRUCTS = ("cel", "ip", "prefix", "ipport", "bytesize", "size")
_REDACTED = "******"  # how Talos writes a private key that it hides
_LET_THROUGH = (
    f"if your Talos has it, {schemas.ADD_SCHEMA}, or list `{{}}` under `validation.allow` in Chart.yaml"
)


def label(kind: str, path: nodes.Path) -> str:
    """Name a field for a message, as in `machine.install.disk` or `LinkConfig.mtu`."""
    return nodes.spell_path(path if kind == schemas.LEGACY else (kind, *path)) or "the document"


def suggest(word: str, choices: Iterable[str], closeness: float = 0.7) -> str | None:
    """Return a "did you mean" hint with the closest choice, or None if none is close."""
    if odd_space := scalars.explain_odd_space(word):
        return odd_space
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=closeness)
    return f"did you mean `{by_lower[close[0]]}`?" if close else None


def unknown_kind(kind: str, where: errors.Location, schema: schemas.Schema) -> errors.Problem:
    """Report a kind that the schema lacks, with the release that has it or a near spelling."""
    if since := schema.first_release_with(kind):
        return _too_new(kind, since, where, schema)
    # Kinds share their endings, so a new one is nearly always close to a known one.
    hint = " Or, ".join(filter(None, [suggest(kind, schema.kinds), _LET_THROUGH.format(kind)]))
    return errors.Problem(f"unknown kind `{kind}`", where, hint)


def unknown_key(
    kind: str, path: nodes.Path, parent: schemas.Type, where: errors.Location, schema: schemas.Schema
) -> errors.Problem:
    """Report a key that the schema lacks, with the release that has it or a near spelling."""
    keys = [part for part in path if isinstance(part, str)]
    if since := schema.first_release_with(kind, keys):
        return _too_new(label(kind, path), since, where, schema)
    hint = suggest(keys[-1], parent.fields) or _LET_THROUGH.format(label(kind, tuple(keys)))
    if keys[-1] == "$patch":
        hint = "a patch takes `$patch: delete`, and `$patch: replace` in a project or with --replace"
    return errors.Problem(f"unknown key `{label(kind, path)}`", where, hint)


def _too_new(what: str, since: object, where: errors.Location, schema: schemas.Schema) -> errors.Problem:
    if not schema.contract.pinned:
        message = f"`{what}` needs Talos {since}, and with no pin the config is read as {schema.contract}"
        return errors.Problem(message, where, f"pin talosVersion, or pass `--talos-version {since}`")
    message = f"`{what}` needs Talos {since}; this project pins {schema.contract}"
    return errors.Problem(message, where, f"remove it, or raise talosVersion once the nodes run {since}")


def is_allowed(kind: str, path: nodes.Path, schema: schemas.Schema) -> bool:
    """Tell whether `validation.allow` lets an unknown field through, or an unknown word in a known one."""
    return label(kind, tuple(part for part in path if isinstance(part, str))) in schema.allowed


class Decoder:
    """Decodes one document, and gathers every problem. No message quotes a value, since any may be a secret."""

    def __init__(self, schema: schemas.Schema, kind: str, problems: list[errors.Problem]) -> None:
        self._schema, self._kind, self._problems = schema, kind, problems

    def document(self, body: nodes.Map) -> nodes.Map:
        """Return the body with typed values, less nulls and what was refused."""
        decoded = self._value(body, self._schema.root(self._kind), ())
        return decoded if isinstance(decoded, nodes.Map) else body

    def _refuse(self, node: nodes.Node, path: nodes.Path, expected: str) -> None:
        message, hint = (
            f"`{label(self._kind, path)}` must be {expected}",
            scalars.explain_odd_space(node.data()),
        )
        self._problems.append(errors.Problem(message, node.where, hint))

    def _value(self, node: nodes.Node, wanted: schemas.Type, path: nodes.Path) -> nodes.Node | None:
        """None stands for null, and for a value that was refused."""
        if node.tag is not None:
            hint = "quote a value that starts with `!`; `!ref`, `!yaml` and `!json` work only in a project"
            self._problems.append(
                errors.Problem(f"unknown tag on `{label(self._kind, path)}`", node.where, hint)
            )
            return None
        kind = wanted.kind
        if isinstance(node, nodes.Scalar):
            return self._scalar(node, wanted, path)
        if isinstance(node, nodes.Map):
            if kind == "struct":
                return self._struct(node, wanted, path)
            if kind in ("map", "any"):
                return self._map(node, wanted.item, path)
            if kind in _GO_STRUCTS and not node.entries and self._schema.contract.empty_mapping_unsets:
                return nodes.string("", node)
        elif isinstance(node, nodes.Seq) and kind in ("list", "any", "argvalue"):
            return self._list(node, _STRING if kind == "argvalue" else wanted.item, path)
        self._refuse(node, path, _expected(wanted))
        return None

    def _scalar(self, node: nodes.Scalar, wanted: schemas.Type, path: nodes.Path) -> nodes.Node | None:
        if node.value is None:
            return None
        if wanted.kind == "any":
            text = scalars.spell(node.value) if isinstance(node.value, int) else node.text
            return nodes.Scalar(text, node.value, node.source, node.line)
        if wanted.kind == "base64" and node.text == _REDACTED and path[-1] == "key":
            return node
        if wanted.kind not in ("struct", "map", "list"):
            try:
                return scalar_types.read(node, wanted, self._schema.contract)
            except ValueError:
                if wanted.kind == "enum" and is_allowed(self._kind, path, self._schema):
                    return nodes.string(node.text, node)
        self._refuse(node, path, _expected(wanted))
        return None

    def _struct(self, node: nodes.Map, wanted: schemas.Type, path: nodes.Path) -> nodes.Map:
        if node.merge_key is not None:
            message = f"Talos takes no `<<` in `{label(self._kind, path)}`, which has fixed fields"
            self._problems.append(errors.Problem(message, node.merge_key.where, "write the keys out"))
        entries = {}
        for key, child in node.entries.items():
            inner = (*path, key)
            field = wanted.fields.get(key)
            if field is None:
                if not is_allowed(self._kind, inner, self._schema):
                    self._problems.append(unknown_key(self._kind, inner, wanted, child.where, self._schema))
                    continue
                field = schemas.ANY_FIELD
            written = _spell_out(child, field.shorthand) if field.shorthand else child
            if (value := self._value(written, field.type, inner)) is not None:
                entries[key] = _trim_contents(value) if field.custom_decode == "trim-contents" else value
        return nodes.Map(entries, node.source, node.line, node.replaces)

    def _map(self, node: nodes.Map, item: schemas.Type, path: nodes.Path) -> nodes.Map:
        if isinstance(node.merge_key, nodes.Seq) and item.kind != "any":
            self._refuse(node.merge_key, (*path, "<<"), "one mapping here, not a list")
        entries = {
            key: self._value(child, item, (*path, key)) or _null_entry(child, item)
            for key, child in node.entries.items()
        }
        return nodes.Map(entries, node.source, node.line, node.replaces)

    def _list(self, node: nodes.Seq, item: schemas.Type, path: nodes.Path) -> nodes.Seq:
        items: list[nodes.Node] = []
        for index, child in enumerate(node.items):
            if (value := self._value(child, item, (*path, index))) is not None:
                items.append(value)
            elif item.kind == "any" or item.name == "v1alpha1.MachineDisk":  # Talos refuses an empty disk
                items.append(_null_entry(child, item))
        return nodes.Seq(items, node.source, node.line, node.replaces)


def _expected(wanted: schemas.Type) -> str:
    collections = {"struct": "a mapping", "map": "a mapping", "list": "a list"}
    return collections.get(wanted.kind) or scalar_types.expected(wanted)


def _null_entry(node: nodes.Node, item: schemas.Type) -> nodes.Node:
    zero = {"string": "", "argvalue": "", "bool": False}.get(item.kind)
    return nodes.build(zero, node.source, node.line)


def _spell_out(node: nodes.Node, key: str) -> nodes.Node:
    """Turn a bare word, or each one in a list, into the mapping that it is short for."""
    if isinstance(node, nodes.Seq):
        return node.having([_spell_out(item, key) for item in node.items])
    is_word = isinstance(node, nodes.Scalar) and node.value is not None
    return nodes.Map({key: node}, node.source, node.line) if is_word else node


def _trim_contents(manifests: nodes.Node) -> nodes.Node:
    for manifest in manifests.items if isinstance(manifests, nodes.Seq) else []:
        if isinstance(manifest, nodes.Map) and (contents := manifest.entries.get("contents")):
            manifest.entries["contents"] = nodes.string(
                manifest.text("contents").lstrip("\t\n\v\f\r"), contents
            )
    return manifests
