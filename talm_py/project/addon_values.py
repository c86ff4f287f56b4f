"""Add-ons and values: each one's own share of them, which are switched on, and what they add to the installer."""

from collections.abc import Collection, Iterator, Sequence

from .. import errors
from ..chart import metadata
from ..yamltree import nodes
from . import charts, merging

GLOBAL = "global"


def coalesce(addons: Sequence[charts.Addon], tree: nodes.Map) -> nodes.Map:
    """Put each add-on's defaults under what is given at its key, and hand `global` down, as Helm does."""
    entries = dict(tree.entries)
    for addon in addons:
        own = merging.merge(addon.chart.values(), _section(tree, addon.asked.key))
        shared = merging.merge(_section(own, GLOBAL), _section(tree, GLOBAL))
        entries[addon.asked.key] = coalesce(addon.nested, own.having(own.entries | {GLOBAL: shared}))
    return tree.having(entries)


def _section(tree: nodes.Map, key: str) -> nodes.Map:
    found = tree.find(key)
    if found is None or nodes.is_null(found):
        return tree.having({})
    if not isinstance(found, nodes.Map):
        hint = "write `key: value` pairs below it; an add-on is switched by its `condition` in Chart.yaml"
        raise errors.TalmError(f"`{key}` must be a mapping", where=found.where, hint=hint)
    return found


def of(addon: charts.Addon, tree: nodes.Map) -> nodes.Map:
    """Give an add-on's share of coalesced values."""
    found = tree.find(*addon.path)
    assert isinstance(found, nodes.Map)
    return found


def find_enabled(
    addons: Sequence[charts.Addon], tree: nodes.Map, sets: Collection[str]
) -> list[charts.Addon]:
    """List the add-ons of a node that has these `sets`, lowest first. One comes after those that it takes."""
    found = []
    for addon in addons:
        if (not addon.asked.sets or set(addon.asked.sets) & set(sets)) and _holds(addon, tree):
            found += [*find_enabled(addon.nested, tree, sets), addon]
    return found


def _condition_paths(addon: charts.Addon) -> Iterator[tuple[str, ...]]:
    for text in filter(None, map(str.strip, addon.asked.condition.split(","))):
        yield (*addon.path[:-1], *text.split("."))


def _holds(addon: charts.Addon, tree: nodes.Map) -> bool:
    """The first path that is set decides. With none, the add-on is on."""
    for path in _condition_paths(addon):
        if (node := tree.find(*path)) is not None and not nodes.is_null(node):
            if not isinstance(node.data(), bool):
                message = f"`{'.'.join(path)}` switches the add-on `{addon.name}`, and must be true or false"
                raise errors.TalmError(message, where=node.where, hint="write one of them, with no quotes")
            return bool(node.data())
    return True


def list_own_keys(project: charts.Charts, path: tuple[str, ...]) -> set[str]:
    """List the keys at a path of the values that belong to add-ons or switch them, and that no schema need know."""
    used = [each for addon in project.walk() for each in (addon.path, *_condition_paths(addon))]
    below = {each[len(path)] for each in used if each[: len(path)] == path and len(each) > len(path)}
    return below | {GLOBAL} if project.addons else below


def add_to_installer(tree: nodes.Map, needing: Sequence[metadata.Metadata]) -> nodes.Map:
    """Add the charts' extensions and kernel arguments to the schematic. A named `image` cannot take them."""
    lists = {
        "extraExtensions": [each for chart in needing for each in chart.extensions],
        "extraKernelArgs": [each for chart in needing for each in chart.kernel_args],
    }
    added = {key: items for key, items in lists.items() if items}
    if not added or tree.text("image"):
        return tree
    first = next(iter(added.values()))[0]
    return merging.merge_adding(tree, nodes.build_map({"schematic": added}, first.source, first.line))
