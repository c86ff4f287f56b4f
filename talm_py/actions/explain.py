"""`explain`: which layer set each field of a node's config, and what it overrode."""

import functools
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from .. import errors
from ..compose import listing, node
from ..compose import workspace as workspaces
from ..fleet import selection
from ..secrets import redaction, references
from ..talos import config as configs
from ..talos import decode, diff
from ..talos import schema as schemas
from ..yamltree import nodes


@dataclass(frozen=True)
class Setting:
    """A value, and the layer and line that set it."""

    value: Any
    layer: str
    source: str
    ref: str | None = None


@dataclass(frozen=True)
class Explained:
    """One field's history. `overrode` is nearest first; if it was `removed`, `winner` is the layer that did it."""

    path: str
    winner: Setting
    overrode: list[Setting] = field(default_factory=list)
    removed: bool = False


@dataclass(frozen=True)
class References:
    """The `!ref` paths of a node's config, each with the places that name it."""

    effective: dict[str, list[str]]
    only_to_render: dict[str, list[str]]


@dataclass(frozen=True)
class _Leaf:
    document: configs.Document
    path: nodes.Path
    node: nodes.Node

    @property
    def label(self) -> str:
        return nodes.spell_path(
            self.path if self.document.kind == configs.LEGACY else (str(self.document), *self.path)
        )


_Key = tuple[object, ...]


def compose(
    workspace: workspaces.Workspace, chosen: selection.Selection, *, allow_stale: bool
) -> node.Composed:
    """Compose the one chosen node unchecked, so that an invalid config can be explained too."""
    if len(chosen.files) > 1:
        raise errors.UsageError("explain takes one node file")
    return node.from_file(
        workspace,
        chosen.files[0],
        chosen.side_patches,
        allow_stale=allow_stale,
        check_level=node.CheckLevel.NONE,
        file_lines=True,
    )


def fields(composed: node.Composed, wanted: str, redactor: redaction.Redactor | None) -> list[Explained]:
    """Explain each field at or below the path `wanted`. With no redactor, secrets are shown."""

    # A whole document is masked at once, as one key can say that another is secret.
    @functools.cache
    def shown(document: configs.Document) -> Any:
        return listing.mask_data(document.kind, (), document.body, redactor)

    def setting(leaf: _Leaf) -> Setting:
        source, written = leaf.node.source, leaf.node.source.written
        ref = written.text if isinstance(written, nodes.Scalar) else None
        value = functools.reduce(operator.getitem, leaf.path, shown(leaf.document))
        return Setting(value, source.layer, str(composed.render.location(leaf.node.where)), ref)

    stack = composed.stack
    history: dict[_Key, list[_Leaf]] = {}
    removers: dict[_Key, Setting] = {}
    present: dict[_Key, _Leaf] = {}
    for layer, stage in zip([None, *stack.layers], stack.stages, strict=True):
        below, present = present, dict(_leaves(stage.normalised()))
        for key, leaf in present.items():
            seen = history.setdefault(key, [])
            if not seen or (seen[-1].node.where, seen[-1].node.source.layer) != (
                leaf.node.where,
                leaf.node.source.layer,
            ):
                seen.append(leaf)
        for key in below.keys() - present.keys() if layer else ():
            assert layer is not None
            removers[key] = _find_remover(
                below[key], [r for r in layer.roots if not nodes.is_null(r)], composed
            )
    gone = [key for key in history if key not in present and isinstance(history[key][-1].node, nodes.Scalar)]
    found = [
        Explained(present[key].label, setting(present[key]), list(map(setting, history[key][-2::-1])))
        for key in present
    ]
    found += [
        Explained(history[key][-1].label, removers[key], list(map(setting, history[key][::-1])), True)
        for key in gone
    ]
    clean = redactor.redact if redactor else str
    return [replace(each, path=clean(each.path)) for each in _select(found, wanted)]


def _find_remover(leaf: _Leaf, roots: list[nodes.Node], composed: node.Composed) -> Setting:
    """Find the deepest node of a layer on the way to a field that it removed."""
    kind = "" if leaf.document.kind == configs.LEGACY else leaf.document.kind
    fitting = (
        r
        for r in roots
        if isinstance(r, nodes.Map) and (r.text("kind"), r.text("name")) == (kind, leaf.document.name)
    )
    place = next(fitting, roots[0])
    for step in leaf.path:
        if not isinstance(place, nodes.Map) or step not in place.entries:
            break
        place = place.entries[str(step)]
    return Setting(None, place.source.layer, str(composed.render.location(place.where)))


def _select(found: list[Explained], wanted: str) -> list[Explained]:
    wanted = wanted.removeprefix(".").removeprefix("v1alpha1.")
    chosen = [each for each in found if not wanted or re.match(rf"{re.escape(wanted)}($|[.\[/])", each.path)]
    if not chosen:
        prefixes = {each.path[: cut.start()] for each in found for cut in re.finditer(r"[.\[/]|$", each.path)}
        hint = (
            decode.suggest(wanted, prefixes) or "paths look like machine.install.disk or LinkConfig/eth0.mtu"
        )
        raise errors.TalmError(f"the config has nothing at `{wanted}`", hint=hint)
    return chosen


def _leaves(config: configs.Config) -> Iterator[tuple[_Key, _Leaf]]:
    for document in config.documents:
        root = schemas.Field(type=config.schema.root(document.kind))
        for key, path, leaf in _walk(document.body, root, document.identity, ()):
            if path not in (("apiVersion",), ("kind",)) or len(document.body.entries) == 2:
                yield key, _Leaf(document, path, leaf)


def _walk(
    value: nodes.Node, holder: schemas.Field, key: _Key, path: nodes.Path
) -> Iterator[tuple[_Key, nodes.Path, nodes.Node]]:
    """Yield each leaf. A list item is keyed by its identity or content, since its index shifts from layer to layer."""
    if isinstance(value, nodes.Map) and value.entries:
        for name, child in value.entries.items():
            inner = holder.type.fields.get(name) or schemas.Field(type=holder.type.item)
            yield from _walk(child, inner, (*key, name), (*path, name))
    elif isinstance(value, nodes.Seq) and value.items:
        names = [repr(diff.item_identity(item, holder) or item.data()) for item in value.items]
        for index, item in enumerate(value.items):
            step = (names[index], names[:index].count(names[index]))
            yield from _walk(item, schemas.Field(type=holder.type.item), (*key, step), (*path, index))
    else:
        yield key, path, value


def refs(composed: node.Composed) -> References:
    """Sort the references into those that reach the config, and those that a higher layer overrides."""
    written = [
        ref for layer in composed.stack.layers for root in layer.roots for ref in references.written_in(root)
    ]
    tags = (each.source.written for doc in composed.config.documents for each in nodes.walk(doc.body))
    reached = {(ref.where, ref.text) for tag in tags if tag for ref in references.written_in(tag)}
    result = References({}, {})
    for ref in written:
        is_effective = any(
            where == ref.where and re.match(rf"{re.escape(ref.text)}($|[.\[])", text)
            for where, text in reached
        )
        group = result.effective if is_effective else result.only_to_render
        group.setdefault(ref.text, []).append(str(composed.render.location(ref.where)))
    return References(
        result.effective,
        {ref: at for ref, at in result.only_to_render.items() if ref not in result.effective},
    )
