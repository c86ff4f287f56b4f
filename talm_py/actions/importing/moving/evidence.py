"""Hold the new project against what the other tool really made: its generated files, or what the nodes run."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .... import errors
from ....compose import workspace as workspaces
from ....machine import model
from ....secrets import fields
from ....talos import config as configs
from ....talos import diff
from .. import proof, sources
from . import folder as folders
from . import plan


class Comparison(NamedTuple):
    """`against` names the config that a node file was compared with, and is empty if there was none.

    `differences` lead from that config to the project's, with secrets masked.
    """

    file: str
    against: str = ""
    differences: str = ""


def gather(
    folder: folders.Folder, cluster: plan.Cluster, given: Sequence[sources.Source]
) -> dict[str, sources.Source]:
    """Find each node's real config: among those `given`, or else where the tool writes it."""
    found: dict[str, sources.Source] = {}
    for source in given:
        node = _find_owner(folder, cluster, source)
        if node.name in found:
            raise errors.TalmError(
                f"{found[node.name].label} and {source.label} are both of the node {node.name}"
            )
        found[node.name] = source
    for node in cluster.nodes:
        if node.name not in found and node.generated and folder.has(node.generated):
            text, label = folder.clear(node.generated), folder.label(node.generated)
            found[node.name] = sources.Source(label=label, text=text, stem=node.name)
    return found


def _find_owner(folder: folders.Folder, cluster: plan.Cluster, source: sources.Source) -> plan.Node:
    hostname = model.resolve(configs.load_leniently(source.text, source.label)).hostname.name
    clues = (
        lambda node: node.address == source.address,
        lambda node: folder.marks.reveal(node.host).partition(".")[0] == hostname.partition(".")[0],
        lambda node: source.stem in (node.name, node.generated.rpartition("/")[2].rpartition(".")[0]),
    )
    for fits in clues:
        if len(owners := list(filter(fits, cluster.nodes))) == 1:
            return owners[0]
    hint = "a config is matched to a node by its address, its hostname or its file's name"
    raise errors.TalmError(f"{source.label} belongs to no node that {cluster.tool} lists", hint=hint)


def compare(
    workspace: workspaces.Workspace,
    composed: Mapping[str, configs.Config],
    real: Mapping[str, sources.Source],
) -> list[Comparison]:
    """Compare each node's config with its real one."""
    comparisons = []
    for name, config in composed.items():
        comparison = Comparison(f"nodes/{name}.yaml")
        if source := real.get(name):
            try:
                theirs = configs.load(source.text, source.label, config.schema).normalised()
            except errors.TalmError as error:
                differences = f"  it is no config of Talos {config.contract}: {error.problems[0]}"
            else:
                workspace.redactor.add(fields.secrets_of(theirs))
                differences = proof.format_changes(diff.changes(theirs, config), workspace)
            comparison = comparison._replace(against=source.label, differences=differences)
        comparisons.append(comparison)
    return comparisons
