"""The config that the other tool makes of a node's pieces: Talos's base, and Talos's own rules for patches."""

import dataclasses
from collections.abc import Iterable, Sequence

from ....talos import base, delta, directives, jsonpatch, patch
from ....talos import config as configs
from ....talos import schema as schemas
from ....yamltree import comments, nodes, writer
from . import folder as folders
from . import plan


class Tool:
    """Merges pieces as talhelper and topf do."""

    def __init__(self, folder: folders.Folder, cluster: plan.Cluster, schema: schemas.Schema) -> None:
        assert cluster.secrets
        self._folder, self._marks = folder, folder.marks
        name, endpoint = map(folder.marks.reveal, (cluster.name, cluster.endpoint))
        self._bases = {
            role: base.generate(
                base.Inputs(cluster.secrets, role, name, endpoint, cluster.kubernetes_version), schema
            )
            for role in {node.role for node in cluster.nodes}
        }

    def merge(self, role: str, pieces: Iterable[plan.Piece]) -> configs.Config:
        """Give the config of a node with these pieces."""
        config = self._bases[role]
        for piece in pieces:
            config = self.apply(config, piece.roots)
        return config.normalised()

    def apply(self, config: configs.Config, roots: Sequence[nodes.Node]) -> configs.Config:
        """Apply one piece's documents, each as a patch of its own."""
        for root in map(self._marks.reveal_tree, roots):
            if isinstance(root, nodes.Seq):
                body = jsonpatch.apply([config.normalised().legacy], root.items, root.where)
                others = [each.body for each in config.documents if each.kind != configs.LEGACY]
                config = configs.from_nodes([body, *others], root.source.file, config.schema)
                continue
            for step in patch.parse([root], config.schema):
                try:
                    config = patch.apply(config, [step])
                except directives.AbsentError:
                    # What it deletes may come from a piece that could not be converted.
                    config = patch.apply(config, [step._replace(document=None)], restating=True)
                    config = patch.apply(config, [step._replace(deletes=())])
        return config

    def rewrite_json_patches(self, node: plan.Node) -> None:
        """Turn a node's JSON6902 patches into strategic ones, as only those work on a config of several documents."""
        config = self._bases[node.role]
        for at, piece in enumerate(node.pieces):
            before, config = config, self.apply(config, piece.roots)
            if not any(isinstance(root, nodes.Seq) for root in piece.roots):
                continue
            made = delta.make_patch(before.normalised(), config.normalised())
            roots = [self._marks.conceal_tree(root) for root in made]
            remarks = [] if piece.is_template else comments.find(piece.text)
            text = "".join(f"{each.text}\n" for each in remarks) + writer.dump(map(_without_comments, roots))
            node.pieces[at] = dataclasses.replace(piece, roots=roots, text=text, is_template=False)
            self._folder.note("this JSON6902 patch is now a strategic one, with the same result", piece.where)


def _without_comments(node: nodes.Node) -> nodes.Node:
    copy = nodes.map_scalars(node, lambda leaf: nodes.Scalar(leaf.text, leaf.value, leaf.source, leaf.line))
    for each in nodes.walk(copy):
        each.comments = None
    return copy
