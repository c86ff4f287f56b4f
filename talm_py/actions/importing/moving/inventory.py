"""The settings that become values and inventory keys, and the files that hold them."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from .... import errors
from ....compose import node as composing
from ....project import inventory as inventories
from ....project import merging
from ....talos import diff
from ....yamltree import edit, nodes, reader, writer
from .. import proof
from .. import stage as stages
from . import expected, hiding, marks, plan

_VALUES = "values.yaml"
_SOURCE = nodes.Source(inventories.NAME)
# These describe one machine, so they stay in its entry even if every node has the same.
_PARTICULAR = ("hostname", "disks", "network", "ip", "nodeData")
_HEADING = "# The cluster's nodes. After a change, run `talm-py template -I --offline`.\n"


def _entry(node: plan.Node, values: Mapping[str, Any], sets: Sequence[str] = ()) -> dict[str, Any]:
    optional = {"sets": sets, "values": values}
    return {"role": node.role, "address": node.address, **node.keys} | {
        k: v for k, v in optional.items() if v
    }


def _merged(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    return dict(merging.merge(*(nodes.build_map(each, _SOURCE) for each in (lower, upper))).entries)


class Trials:
    """Replaces pieces by values, where the preset makes exactly the same of those."""

    def __init__(self, stage: stages.Stage, tool: expected.Tool) -> None:
        self._workspace, self._tool = stage.workspace(), tool

    def adopt_values(self, node: plan.Node) -> None:
        """Move what it can from a node's pieces to its values and keys."""
        trial = dataclasses.replace(node, values={}, keys={})
        adopted: list[plan.Piece] = []
        differences = self._compare(trial, adopted)
        for at, piece in enumerate(node.pieces):
            offer = piece.alternative
            if offer is None or marks.holds(nodes.build([offer.values, offer.keys], _SOURCE)):
                continue
            tried = dataclasses.replace(
                trial, values=_merged(trial.values, offer.values), keys={**trial.keys, **offer.keys}
            )
            # Values that the preset refuses leave their setting to the patch.
            with contextlib.suppress(errors.TalmError):
                if (left := self._compare(tried, [*adopted, piece])) <= differences:
                    trial, adopted, differences = tried, [*adopted, piece], left
                    home = plan.Home.CLUSTER if offer.rest_is_general else piece.home
                    node.pieces[at] = dataclasses.replace(piece, roots=offer.rest, home=home)
        node.values, node.keys = _merged(trial.values, node.values), trial.keys

    def _compare(self, node: plan.Node, pieces: Sequence[plan.Piece]) -> set[object]:
        workspace = self._workspace
        text = writer.dump_data({"nodes": {node.name: _entry(node, node.values)}})
        workspace.inventory = workspace.parse_inventory(text)
        file = workspace.node_file(workspace.project.root / "nodes" / f"{node.name}.yaml")
        config = composing.stack_layers(proof.start_render(workspace, file), file, chart_only=True).config
        for piece in pieces:
            config = self._tool.apply(config, piece.alternative.rest if piece.alternative else ())
        changes = diff.changes(config.normalised(), self._tool.merge(node.role, pieces))
        return {(each.document, each.path, each.new and nodes.meaning(each.new)) for each in changes}


def set_values(stage: stages.Stage, values: Mapping[str, Any]) -> None:
    """Lay values over those of values.yaml, and keep its comments."""
    text = stage.read(_VALUES)
    merged = merging.merge(reader.load_map(text, _VALUES), nodes.build_map(values, _SOURCE))
    stage.write(_VALUES, edit.set_tree(text, _VALUES, merged))


def write(
    stage: stages.Stage, cluster: plan.Cluster, sets: Mapping[str, Sequence[str]], vault: hiding.Vault
) -> None:
    """Write the inventory. What all nodes share goes to values.yaml, and what a role shares to its value file."""
    own = {
        node.name: _flatten(vault.split(node.values, f"values/nodes/{node.name}.yaml"))
        for node in cluster.nodes
    }
    roles = {
        node.role: [own[each.name] for each in cluster.nodes if each.role == node.role]
        for node in cluster.nodes
    }
    set_values(stage, _nest(_lift(list(own.values()))))
    for role, members in roles.items():
        if len(members) > 1 and (lifted := _lift(members)):
            stage.write(f"values/sets/{role}.yaml", writer.dump_data(_nest(lifted)))
    entries = {node.name: _entry(node, _nest(own[node.name]), sets[node.name]) for node in cluster.nodes}
    defaults = _lift(list(entries.values()), ("link", "gateway")) if len(entries) > 1 else {}
    sections = ({"defaults": defaults} if defaults else {}) | {"nodes": entries}
    stage.write(inventories.NAME, _HEADING + writer.dump_data(sections))


def _flatten(values: Mapping[str, nodes.Node]) -> dict[str, Any]:
    """Nodes often differ in one key of `schematic`, and can share the others."""
    flat: dict[str, Any] = {}
    for key, node in values.items():
        if key == "schematic" and isinstance(node, nodes.Map):
            flat |= {f"{key}.{inner}": value for inner, value in node.entries.items()}
        else:
            flat[key] = node
    return flat


def _nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in flat.items():
        section, dot, inner = key.partition(".")
        values[section] = values.get(section, {}) | {inner: value} if dot else value
    return values


def _lift(holders: Sequence[dict[str, Any]], only: Sequence[str] = ()) -> dict[str, Any]:
    """Take out of each mapping what all of them have."""

    def meaning(holder: dict[str, Any], key: str) -> object:
        return nodes.meaning(nodes.build(holder[key], _SOURCE)) if key in holder else None

    keys = [key for key in holders[0] if (key in only if only else key not in _PARTICULAR)]
    shared = {key: holders[0][key] for key in keys if len({meaning(each, key) for each in holders}) == 1}
    for holder in holders:
        for key in shared:
            del holder[key]
    return shared
