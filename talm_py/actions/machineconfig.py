"""`machineconfig patch`: patch any config as talosctl does, with no project."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from .. import errors
from ..talos import config as configs
from ..talos import directives, jsonpatch
from ..talos import patch as patches
from ..talos import schema as schemas
from ..yamltree import nodes, reader, writer


class Text(NamedTuple):
    """A config or a patch, and the name that errors give it."""

    name: str
    content: str


class Patched(NamedTuple):
    """The patched config, and what was odd about the patches."""

    text: str
    warnings: list[errors.Problem]


def run(base: Text, patch_texts: Iterable[Text], schema: schemas.Schema, *, replace: bool = True) -> Patched:
    """Apply strategic and JSON6902 patches in order. Without `replace`, `$patch: replace` is an ordinary key."""
    # JSON6902 works on YAML as it stands, so a config is decoded only when a strategic patch needs it.
    current: configs.Config | list[nodes.Node] = _read(base)
    warnings: list[errors.Problem] = []
    for patch in patch_texts:
        roots = _read(patch)
        where = errors.Location(patch.name)
        if not roots or isinstance(roots[0], nodes.Seq) or all(map(nodes.is_null, roots)):
            operations = roots[0].items if roots and isinstance(roots[0], nodes.Seq) else []
            current = [jsonpatch.apply(_to_roots(current), operations, where)]
            warnings += [
                errors.Problem("only the first document of a JSON6902 patch is read", root.where)
                for root in roots[1:]
                if not nodes.is_null(root)
            ]
            continue
        steps = patches.parse(roots, schema, replace=replace)
        if not steps:
            raise errors.TalmError("the patch holds no config", where=where)
        if isinstance(current, list):
            current = configs.from_nodes(current, base.name, schema)
        warnings += _check_deletes(steps, current)
        current = patches.apply(current, steps)
    written = _to_roots(current)
    return Patched(writer.dump(written), warnings + _warn_of_stray_directives(written))


def _read(text: Text) -> list[nodes.Node]:
    return reader.load(text.content, nodes.Source(text.name, text.name))


def _to_roots(current: configs.Config | list[nodes.Node]) -> list[nodes.Node]:
    return current if isinstance(current, list) else [doc.body for doc in current.normalised().documents]


def _check_deletes(steps: list[patches.Step], config: configs.Config) -> list[errors.Problem]:
    orders = [(step, step.deletes[0].where) for step in steps if step.deletes]
    if orders and not config.contract.delete_directive:
        raise errors.TalmError(
            f"`$patch: delete` needs Talos v1.8, not {config.contract}", where=orders[0][1]
        )
    return [
        errors.Problem(f"the config has no such {step.kind} document to delete from", where)
        for step, where in orders
        if not config.find(step.kind, step.name)
    ]


def _warn_of_stray_directives(roots: list[nodes.Node]) -> list[errors.Problem]:
    found = itertools.chain.from_iterable(map(nodes.leaves, roots))
    hint = "for `$patch: replace`, pass --replace"
    return [
        errors.Problem("this `$patch` was taken as an ordinary key", node.where, hint)
        for path, node in found
        if path[-1:] == (directives.KEY,)
    ]
