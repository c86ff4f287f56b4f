"""`explain`: which layer set each field of a node's config, and what it overrode."""

import functools
import operator
import re
from dataclasses import dataclass, field
from typing import Any

from .. import errors
from ..compose import leaves, listing, node, provenance
from ..compose import workspace as workspaces
from ..fleet import selection
from ..secrets import redaction, references
from ..talos import config as configs
from ..talos import decode
from ..yamltree import nodes


@dataclass(frozen=True)
class Setting:
    """A value, and the layer and line that set it.

    `template` is the line that wrote it into the node file, and `values` are those that it was made from, each with
    the place that gave it.
    """

    value: Any
    layer: str
    source: str
    ref: str | None = None
    template: str | None = None
    values: dict[str, str] = field(default_factory=dict)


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

    # An overridden value is from a stage of its own, and masking all of each stage would be quadratic.
    @functools.cache
    def shown_branch(document: configs.Document, path: nodes.Path) -> Any:
        data = listing.mask_data(document.kind, (), _keep_branch(document.body, path), redactor)
        return functools.reduce(operator.getitem, (s if isinstance(s, str) else 0 for s in path), data)

    def current(leaf: leaves.Leaf) -> Setting:
        return setting(leaf, functools.reduce(operator.getitem, leaf.path, shown(leaf.document)))

    def overridden(leaf: leaves.Leaf) -> Setting:
        return setting(leaf, shown_branch(leaf.document, leaf.path[:-1])[leaf.path[-1]] if leaf.path else {})

    def setting(leaf: leaves.Leaf, value: Any) -> Setting:
        source, written = leaf.node.source, leaf.node.source.written
        ref = written.text if isinstance(written, nodes.Scalar) else None
        template = origins.find_template(leaf)
        values = {clean(cause.path): str(cause.where) for cause in origins.find_values(leaf)}
        place = str(composed.render.location(leaf.node.where))
        return Setting(value, source.layer, place, ref, str(template) if template else None, values)

    stack, origins = composed.stack, provenance.Provenance(composed)
    clean = redactor.redact if redactor else str
    history: dict[leaves.Key, list[leaves.Leaf]] = {}
    removers: dict[leaves.Key, Setting] = {}
    causes = [[], *(layer.roots for layer in stack.layers), *([each.cause] for each in stack.concessions)]
    stages = [*stack.stages, *(each.config for each in stack.concessions)]
    for roots, below, stage in zip(causes, [stages[0].having(()), *stages], stages, strict=False):
        old, new = leaves.of_change(below, stage)
        for key, leaf in new.items():
            seen = history.setdefault(key, [])
            if not seen or (seen[-1].node.where, seen[-1].node.source.layer) != (
                leaf.node.where,
                leaf.node.source.layer,
            ):
                seen.append(leaf)
        for key in old.keys() - new.keys():
            removers[key] = _find_remover(old[key], [r for r in roots if not nodes.is_null(r)], composed)
    present = dict(leaves.of_config(stages[-1].normalised()))
    gone = [key for key in history if key not in present and isinstance(history[key][-1].node, nodes.Scalar)]
    found = []
    labels = {key: leaf.label for key, leaf in present.items()} | {
        key: history[key][-1].label for key in gone
    }
    for key in _select(labels, wanted):
        if key in present:
            winner, lower = current(present[key]), history[key][-2::-1]
        else:
            winner, lower = removers[key], history[key][::-1]
        found.append(Explained(clean(labels[key]), winner, list(map(overridden, lower)), key not in present))
    return found


def _keep_branch(tree: nodes.Node, path: nodes.Path) -> nodes.Node:
    """Cut a tree down to what is at a path, and the scalars on the way, which can say that it is secret."""
    if path and isinstance(tree, nodes.Seq):
        return tree.having([_keep_branch(tree.items[int(path[0])], path[1:])])
    if path and isinstance(tree, nodes.Map):
        beside = {key: each for key, each in tree.entries.items() if isinstance(each, nodes.Scalar)}
        return tree.having(beside | {str(path[0]): _keep_branch(tree.entries[str(path[0])], path[1:])})
    return tree


def _find_remover(leaf: leaves.Leaf, roots: list[nodes.Node], composed: node.Composed) -> Setting:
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


def _select(labels: dict[leaves.Key, str], wanted: str) -> list[leaves.Key]:
    wanted = wanted.removeprefix(".").removeprefix("v1alpha1.")
    chosen = [
        key for key, path in labels.items() if not wanted or re.match(rf"{re.escape(wanted)}($|[.\[/])", path)
    ]
    if not chosen:
        prefixes = {path[: cut.start()] for path in labels.values() for cut in re.finditer(r"[.\[/]|$", path)}
        hint = (
            decode.suggest(wanted, prefixes) or "paths look like machine.install.disk or LinkConfig/eth0.mtu"
        )
        raise errors.TalmError(f"the config has nothing at `{wanted}`", hint=hint)
    return chosen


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
