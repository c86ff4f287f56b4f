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
    name: str
    content: str


class Patched(NamedTuple):
    text: str
    warnings: list[errors.Problem]


def run(base: Text, patch_texts: Iterable[Text], schema: schemas.Schema, *, replace: bool = True) -> Patched:
    # JSON6902 works on YAML as it stands, so a config is decoded only when a strategic patch needs it.
    current: configs.Config | list[nodes.Node] = _roots(base)
    warnings: list[errors.Problem] = []
    for patch in patch_texts:
        roots = _roots(patch)
        where = errors.Location(patch.name)
        if not roots or isinstance(roots[0], nodes.Seq) or all(map(nodes.is_null, roots)):
            operations = roots[0].items if roots and isinstance(roots[0], nodes.Seq) else []
            current = [jsonpatch.apply(_written(current), operations, where)]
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
    written = _written(current)
    return Patched(writer.dump(written), warnings + _stray_directives(written))


def _roots(text: Text) -> list[nodes.Node]:
    return reader.load(text.content, nodes.Source(text.name, text.name))


def _written(current: configs.Config | list[nodes.Node]) -> list[nodes.Node]:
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


def _stray_directives(roots: list[nodes.Node]) -> list[errors.Problem]:
    found = itertools.chain.from_iterable(map(nodes.leaves, roots))
    hint = "for `$patch: replace`, pass --replace"
    return [
        errors.Problem("this `$patch` was taken as an ordinary key", node.where, hint)
        for path, node in found
        if path[-1:] == (directives.KEY,)
    ]
