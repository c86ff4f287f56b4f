"""Lay the chart, the scoped patches, the own part and side patches over the generated base."""

import enum
import functools
from collections.abc import Sequence
from typing import NamedTuple

from .. import errors
from ..secrets import references
from ..talos import base, jsonpatch, literals, patch
from ..talos import config as configs
from ..yamltree import nodes
from . import install_disk, other_form
from . import workspace as workspaces

LEGACY = configs.LEGACY


class Role(enum.Enum):
    """Where a layer comes from, which decides how it merges and what it may change."""

    CHART = enum.auto()
    SCOPED = enum.auto()
    OWN = enum.auto()
    SIDE = enum.auto()


class Layer(NamedTuple):
    """The documents of one source, as written, with references unresolved. `addon` names the one that it is from."""

    role: Role
    roots: Sequence[nodes.Node]
    addon: str = ""


class Stack(NamedTuple):
    """A config with the layers that made it.

    `stages` holds the base, then the config after each layer. Then come the `concessions` of the chart to
    patches in another form. `config` is the last of all, normalised.
    """

    layers: Sequence[Layer]
    stages: Sequence[configs.Config]
    config: configs.Config
    warnings: Sequence[errors.Problem]
    concessions: Sequence[other_form.Concession] = ()


def machine_type(layers: Sequence[Layer]) -> nodes.Scalar | None:
    """Find the `machine.type` that the highest layer sets."""
    return _last([root for layer in layers for root in layer.roots], {LEGACY: ("machine", "type")})


def _last(roots: Sequence[nodes.Node], places: dict[str, tuple[str, ...]]) -> nodes.Scalar | None:
    for root in reversed(roots):
        if isinstance(root, nodes.Map) and (path := places.get(root.text("kind") or LEGACY)):
            node = root.find(*path)
            if isinstance(node, nodes.Scalar) and node.value:
                return node
    return None


def merge_layers(
    workspace: workspaces.Workspace, layers: Sequence[Layer], values: nodes.Map, file: str
) -> Stack:
    """Merge layers in order over the generated base, and keep the config after each."""
    resolved = [_resolve(layer, workspace, values) for layer in layers]
    problems: list[errors.Problem] = []
    parsed = [_parse(layer, workspace, problems) for layer in resolved]
    if problems:
        raise errors.ProblemsError(problems)
    warnings: list[errors.Problem] = []
    stages = [_base(workspace, resolved, file)]
    for layer, steps in zip(resolved, parsed, strict=True):
        below = stages[-1]
        warnings += _warn_of_idle_deletes(below, steps or []) if layer.role is Role.OWN else []
        if steps is None:
            stages.append(_apply_json_patch(below, layer))
        elif layer.role is Role.CHART:
            stages.append(_apply_chart(below, steps, values))
        else:
            merged = patch.apply(install_disk.give_way(below, steps, values), steps, restating=True)
            stages.append(_drop_auto_hostname(merged, steps))
        if layer.role is Role.SCOPED:
            _check_reserved(below, stages[-1], layer)
    concessions = list(other_form.give_way(stages[-1], (layer.roots for layer in resolved)))
    final = concessions[-1].config if concessions else stages[-1]
    return Stack(layers, stages, final.normalised(), warnings, concessions)


def has_tags(root: nodes.Node) -> bool:
    """Tell whether a document has a `!ref` or another tag. Without one, it means the same on every node."""
    return any(each.tag for each in nodes.walk(root))


def _resolve(layer: Layer, workspace: workspaces.Workspace, values: nodes.Map) -> Layer:
    """Resolve a layer's references. The next node takes over the result, unless its values could change that."""

    def resolve() -> Layer:
        return Layer(layer.role, [references.resolve(root, values) for root in layer.roots])

    if layer.role is not Role.SCOPED or not layer.roots:
        return resolve()
    source = layer.roots[0].source
    uses_values = workspace.last.get(("tags", source), layer, lambda: any(map(has_tags, layer.roots)))
    return workspace.last.get(("resolve", source), (layer, values if uses_values else None), resolve)


def _warn_of_idle_deletes(config: configs.Config, steps: list[patch.Step]) -> list[errors.Problem]:
    """Warn of deletes that match no list item, as the item may have changed below and come back."""
    found = []
    hint = "the list has changed since this was written: check that the node now gets the right items"
    if not any(delete.selector for step in steps for delete in step.deletes):
        return []
    for step in steps:
        for delete in step.deletes:
            only = patch.Step(step.kind, step.name, (delete,), None)
            if delete.selector and patch.apply(config, [only], restating=True).documents == config.documents:
                found.append(errors.Problem("this delete matches no list item", delete.where, hint))
        config = patch.apply(config, [step], restating=True)
    return found


def _parse(
    layer: Layer, workspace: workspaces.Workspace, problems: list[errors.Problem]
) -> list[patch.Step] | None:
    """Parse a layer into merge steps, or give None for a JSON6902 patch."""
    roots = [root for root in layer.roots if not nodes.is_null(root)]
    if len(roots) == 1 and isinstance(roots[0], nodes.Seq):
        return None
    try:
        parse = functools.partial(patch.parse, roots, workspace.schema, repeats=layer.role is not Role.SIDE)
        is_shared = layer.role is Role.SCOPED and roots
        return workspace.last.get(("parse", roots[0].source), roots, parse) if is_shared else parse()
    except errors.TalmError as error:
        problems += error.problems
        return []


def _base(workspace: workspaces.Workspace, layers: Sequence[Layer], file: str) -> configs.Config:
    """Generate the base config for the role, cluster name and endpoint that the layers set."""
    roots = [root for layer in layers for root in layer.roots]
    role = machine_type([layer for layer in layers if layer.role is not Role.SCOPED])
    name = _last(roots, {LEGACY: ("cluster", "clusterName"), "KubeClusterConfig": ("clusterName",)})
    endpoint = _last(
        roots, {LEGACY: ("cluster", "controlPlane", "endpoint"), "KubeClusterConfig": ("endpoint",)}
    )
    if role and role.text not in ("controlplane", "worker", "init", "join"):
        raise errors.TalmError("`machine.type` must be controlplane or worker", where=role.where)
    if endpoint is None:
        hint = "a node file needs a modeline with `templates`, or has to set `cluster.controlPlane.endpoint` itself"
        raise errors.TalmError("nothing sets the cluster's endpoint", where=errors.Location(file), hint=hint)
    url = literals.url(endpoint.text)
    if url.scheme != "https" or not url.host:
        hint = "write it like https://192.0.2.100:6443"
        raise errors.TalmError("the cluster's endpoint must be an https URL", where=endpoint.where, hint=hint)
    cluster_name = name.text if name else workspace.project.chart.text("name")
    # Old releases called a worker `join`.
    return workspace.base(
        role.text if role and role.text != "join" else "worker", cluster_name, endpoint.text
    )


def _apply_json_patch(config: configs.Config, layer: Layer) -> configs.Config:
    operations = next(root for root in layer.roots if isinstance(root, nodes.Seq))
    root = jsonpatch.apply(
        [document.body for document in config.documents], operations.items, operations.where
    )
    return configs.from_nodes([root], operations.source.file, config.schema)


def _apply_chart(config: configs.Config, steps: list[patch.Step], values: nodes.Map) -> configs.Config:
    """Lay the chart over the base: v1alpha1 and Kubernetes documents merge, and any other replaces its own."""
    for step in steps:
        generated = config.find(step.kind, step.name)
        if generated and step.document and not step.deletes and not base.is_merged(step.kind):
            replacement = step.document.having(_keep_base_fields(step.document, generated))
            config = config.having(replacement if each is generated else each for each in config.documents)
        else:
            config = install_disk.give_way(config, [step], values)
            config = patch.apply(config, [step], restating=True, insist=True)
    return config


def _keep_base_fields(document: configs.Document, generated: configs.Document) -> nodes.Map:
    path = base.KEPT.get(document.identity)
    kept = generated.body.find(*path) if path else None
    if path is None or kept is None or document.body.replaces or document.body.find(*path) is not None:
        return document.body
    return nodes.with_entry(document.body, path, kept)


def _drop_auto_hostname(config: configs.Config, steps: list[patch.Step]) -> configs.Config:
    """Drop `auto: stable` when a patch gives only a `hostname`, since Talos refuses the two together."""
    given = [step.document.body for step in steps if step.document and step.kind == "HostnameConfig"]
    document = config.find("HostnameConfig")
    if (
        document is None
        or not any(body.text("hostname") for body in given)
        or any(body.text("auto") for body in given)
    ):
        return config
    if document.body.text("auto") in ("", "off"):
        return config
    body = document.body.having({key: node for key, node in document.body.entries.items() if key != "auto"})
    return config.having(document.having(body) if each is document else each for each in config.documents)


def without_reserved(root: nodes.Node) -> nodes.Node:
    """Take out of a patch's document what no scoped patch may change. One that names none is given back itself."""
    kind = (root.text("kind") if isinstance(root, nodes.Map) else "") or LEGACY
    for path in base.RESERVED.get(kind, "").split():
        root = _without_entry(root, path.split("."))
    return root


def _without_entry(holder: nodes.Node, path: list[str]) -> nodes.Node:
    if not isinstance(holder, nodes.Map) or holder.find(*path) is None:
        return holder
    if len(path) > 1:
        return holder.having(holder.entries | {path[0]: _without_entry(holder.entries[path[0]], path[1:])})
    return holder.having({key: node for key, node in holder.entries.items() if key != path[0]})


def _check_reserved(below: configs.Config, above: configs.Config, layer: Layer) -> None:
    problems = []
    for kind, paths in base.RESERVED.items():
        before, after = below.body(kind), above.body(kind)
        for path in paths.split() if before is not after else ():
            old, new = before.find(*path.split(".")), after.find(*path.split("."))
            # Merged trees share their nodes, so a different node means that the patch touched the field.
            if old is not new and (
                old is None or new is None or new.source != old.source or new.data() != old.data()
            ):
                where = new.where if new and new.line else errors.Location(layer.roots[0].source.file)
                hint = "the templates set the type and the cluster's name, and secrets.yaml holds its identity and keys"
                label = path if kind == LEGACY else f"{kind}.{path}"
                problems.append(errors.Problem(f"a scoped patch may not change `{label}`", where, hint))
    if problems:
        raise errors.ProblemsError(problems)
