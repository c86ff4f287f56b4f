"""Fill a new project with an inventory, values and patches that give each node the config that the tool gives it."""

import dataclasses
import json
import os
import re
from collections.abc import Mapping, Sequence

from .... import errors
from ....compose import layers
from ....project import nodefile, values_schema
from ....talos import config as configs
from ....talos import delta, literals
from ....yamltree import nodes, reader, writer
from .. import proof
from .. import stage as stages
from . import expected, hiding, inventory, plan, scoping
from . import folder as folders

_CORRECTION = "as-before"
# An own part that sets the cluster's name moves the base below it.
_MOST_ROUNDS = 2


def _end_last_line(text: str, is_template: bool) -> str:
    """An inline patch often lacks the last line break, which is part of the value if it ends in a block of text."""
    if text.endswith("\n"):
        return text
    if is_template:
        return text if re.search(r"(?m)[|>]\+?\d? *$", text) else f"{text}\n"
    before, after = (reader.load(each, nodes.Source("")) for each in (text, f"{text}\n"))
    return f"{text}\n" if list(map(nodes.meaning, before)) == list(map(nodes.meaning, after)) else text


class Builder:
    """The import of one tool's cluster into a staged project."""

    def __init__(self, stage: stages.Stage, folder: folders.Folder, cluster: plan.Cluster) -> None:
        self._stage, self._folder, self._cluster = stage, folder, cluster
        self._vault = hiding.Vault(stage, folder.marks)
        self._tool = expected.Tool(folder, cluster, stage.workspace().schema)
        self._own = {node.name: "" for node in cluster.nodes}
        self._wanted: dict[str, configs.Config] = {}

    def run(self, report: proof.Report) -> Mapping[str, configs.Config]:
        """Write the project, prove it, and give each node's config by its name."""
        stage, cluster = self._stage, self._cluster
        for node in cluster.nodes:
            self._tool.rewrite_json_patches(node)
            self._wanted[node.name] = self._tool.merge(node.role, node.pieces)
        hiding.mark_literal_secrets(cluster, self._folder.marks)
        self._write_cluster_values()
        trials = inventory.Trials(stage, self._tool)
        for node in cluster.nodes:
            trials.adopt_values(node)
        groups = scoping.gather([(node, self._list_patches(node)) for node in cluster.nodes])
        scoping.place(groups, cluster.nodes)
        sets = {
            node.name: list(dict.fromkeys(g.set_name for g in groups if g.set_name and node in g.members))
            for node in cluster.nodes
        }
        inventory.write(stage, cluster, sets, self._vault)
        self._write_patches([group for group in groups if not group.piece.obstacle])
        self._correct()
        wanted = {f"nodes/{name}.yaml": config for name, config in self._wanted.items()}
        proof.finish(stage, list(self._node_files().values()), wanted, report)
        report.secret_count, report.secret_file = self._vault.count, self._vault.file
        for group in groups:
            if group.piece.obstacle:
                self._write_stop(group, group.piece.obstacle)
        return self._wanted

    def _write_cluster_values(self) -> None:
        stage, cluster = self._stage, self._cluster
        # The preset's default is narrower than Talos's.
        values: dict[str, object] = {"endpoint": cluster.endpoint, "serviceSubnets": ["10.96.0.0/12"]}
        # A name that the preset refuses is left to the own parts.
        is_usable = literals.is_dns_subdomain(self._folder.marks.reveal(cluster.name))
        if is_usable and cluster.name != stage.workspace().project.chart.text("name"):
            values["clusterName"] = cluster.name
        public = self._vault.split(values | cluster.values)
        inventory.set_values(stage, {"declaredOnly": True, "endpoint": "", **public})
        self._vault.save()
        # A key that no template reads would count as a typo, and one that could not be converted may need it.
        schema = json.loads(stage.read(values_schema.NAME))
        keys = dict.fromkeys([*cluster.values, *(key for node in cluster.nodes for key in node.values)])
        if added := [key for key in keys if key not in schema["properties"]]:
            schema["properties"] |= {
                key: {"description": "What the templated patches read."} for key in added
            }
            stage.write(values_schema.NAME, json.dumps(schema, indent=2, ensure_ascii=False) + "\n")

    def _list_patches(self, node: plan.Node) -> list[plan.Piece]:
        """List the pieces that need a file. What no scoped patch may change is left to the node's own part."""
        pieces = []
        for piece in node.pieces:
            kept = [layers.without_reserved(root) for root in piece.roots]
            if any(one is not other for one, other in zip(kept, piece.roots, strict=True)):
                message = (
                    "this changes the cluster's name, a key or the node's type, which only an own part may"
                )
                self._folder.note(f"{message}: see the end of the node files", piece.where)
                hidden = map(self._folder.marks.conceal_tree, kept) if piece.is_template else kept
                piece = hiding.rewrite(piece, list(hidden))
            pieces += [piece] if piece.roots or piece.text.strip() or piece.obstacle else []
        return pieces

    def _write_patches(self, groups: Sequence[scoping.Group]) -> list[str]:
        names = []
        for group in groups:
            piece = group.piece
            if piece.is_template and piece.plain:
                piece = dataclasses.replace(piece, text=piece.plain)
            text, is_template = self._vault.spell(piece)
            names.append(f"{group.stem}.yaml{'.j2' * is_template}")
            self._stage.write(names[-1], _end_last_line(text, is_template))
        self._vault.save()
        return names

    def _node_files(self) -> dict[str, nodefile.NodeFile]:
        workspace = self._stage.workspace()
        return {
            name: workspace.node_file(self._stage.root / "nodes" / f"{name}.yaml").with_own(own)
            for name, own in self._own.items()
        }

    def _find_corrections(self) -> list[tuple[plan.Node, list[plan.Piece]]]:
        workspace, files = self._stage.workspace(), self._node_files()
        heading = (
            f"# Keeps the config as {self._cluster.tool} made it, where the other patches would give another.\n"
            "# If you remove this, review `talm-py diff`.\n"
        )
        found = []
        for node in self._cluster.nodes:
            made = delta.make_patch(
                proof.compose_config(workspace, files[node.name]), self._wanted[node.name]
            )
            if roots := [self._folder.marks.conceal_tree(root) for root in made]:
                piece = plan.Piece(name=_CORRECTION, home=plan.Home.NODE, where=node.where, roots=roots)
                piece = hiding.mark_plain_piece(piece, self._folder.marks)
                found.append((node, [dataclasses.replace(piece, text=heading + writer.dump(piece.roots))]))
        return found

    def _correct(self) -> None:
        """Add what the project still lacks: in one patch where a role or all nodes need the same, else in own parts."""
        needed = self._find_corrections()
        if not needed:
            return
        groups = []
        for group in scoping.gather(needed):
            folder = scoping.choose_folder(group, self._cluster.nodes)
            if folder and all(layers.without_reserved(root) is root for root in group.piece.roots):
                # A role's patches lie above the cluster's, so one for all nodes goes to each role.
                roles = dict.fromkeys(f"sets/{node.role}" for node in group.members)
                groups += [
                    dataclasses.replace(group, folder=each)
                    for each in (roles if folder == "cluster" else [folder])
                ]
        holders = self._write_patches(groups)
        for _ in range(_MOST_ROUNDS):
            for node, (piece,) in self._find_corrections():
                self._own[node.name] += "---\n" * bool(self._own[node.name]) + self._vault.spell(piece)[0]
                holders.append(f"nodes/{node.name}.yaml")
            self._vault.save()
        message = f"this corrects the other patches, so that the config stays as {self._cluster.tool} made it"
        for name in holders:
            self._folder.note(
                message,
                errors.Location(name),
                "it also overrides what you later change in the same settings",
            )

    def _write_stop(self, group: scoping.Group, obstacle: errors.Problem) -> None:
        """Stand in for a piece, so that no node gets a config without it by oversight."""
        name = f"{group.stem}.yaml.j2"
        where = obstacle.where or group.piece.where
        origin = where._replace(file=os.path.relpath(where.file, self._folder.root))
        message = self._stage.redactor.redact_known(f"{self._cluster.tool}'s {origin} was not converted")
        hint = "write its settings in this file, or delete this file to do without them"
        self._stage.write(name, f"{{{{ fail({json.dumps(message)}, {json.dumps(hint)}) }}}}\n")
        todo = f"write it as YAML or Jinja in {name}; until then its nodes do not render"
        self._folder.note(obstacle.message, obstacle.where, todo)
