"""Add-ons in a node's config: what one may see and do, and where two disagree."""

import functools
from collections.abc import Iterator, Sequence

from .. import errors
from ..chart import metadata, versions
from ..discovery import node as template_node
from ..project import charts
from ..secrets import references
from ..talos import contract as contracts
from ..yamltree import nodes
from . import layers, leaves

# What an add-on sees of a template's names, beside its own `Values`, `Chart`, `Files` and `Node`.
SHARED_NAMES = ("Contract", "TalosVersion", "KubernetesVersion", "NodeName", "Cluster")


class WrongReleaseError(errors.TalmError):
    """The pinned Talos is outside a chart's `talosVersion`."""


class Node:
    """`Node`, as an add-on sees it: the host and its hardware. Links and volumes would show the project's values."""

    def __init__(self, node: template_node.Node) -> None:
        self._node = node
        self.nameservers, self.search_domains = node.nameservers, node.search_domains
        self.uuid, self.disks, self.nics, self.discovered = node.uuid, node.disks, node.nics, node.discovered

    @property
    def hostname(self) -> str:
        return self._node.hostname

    @property
    def subnets(self) -> list[str]:
        return self._node.subnets

    @property
    def pod_subnets(self) -> list[str]:
        return self._node.pod_subnets

    @property
    def user_volumes(self) -> list[str]:
        """The names of the user volumes that the disk roles make."""
        return [volume.name for volume in self._node.volumes if volume.kind == "UserVolumeConfig"]


def check_release(needing: Sequence[metadata.Metadata], pin: str, contract: contracts.Contract) -> None:
    """Refuse a chart that is not made for the pinned Talos. A pin with two numbers stands for its latest release."""
    release = pin if pin.count(".") > 1 else contract.latest_release
    for chart in needing:
        if chart.talos_version and not versions.satisfies(release, chart.talos_version.text):
            raise WrongReleaseError(
                f"the chart `{chart.name}` is for Talos {chart.talos_version.text}, and this is {pin or contract}",
                where=chart.talos_version.where,
                hint="take a version of the chart that fits, or change talosVersion in the project's Chart.yaml",
            )


def confine(roots: Sequence[nodes.Node], addon: charts.Addon) -> list[nodes.Node]:
    """Point an add-on's references at its own values, and refuse a JSON patch, which could copy any secret."""
    for root in (root for root in roots if isinstance(root, nodes.Seq)):
        hint = "write it as the documents to merge"
        raise errors.TalmError("an add-on cannot have a JSON6902 patch", where=root.where, hint=hint)

    def redirect(node: nodes.Scalar) -> nodes.Node:
        if node.tag != references.REF or not node.text:
            return node
        moved = nodes.string(f"{addon.name}.{node.text}", node)
        moved.tag = node.tag
        return moved

    return [nodes.map_scalars(root, redirect) if layers.has_tags(root) else root for root in roots]


def warn_of_named_image(values: nodes.Map, needing: Sequence[metadata.Metadata]) -> Iterator[errors.Problem]:
    """Warn of what the charts need of an installer that the values name outright."""
    for chart in needing if values.text("image") else ():
        if needs := ", ".join(each.text for each in (*chart.extensions, *chart.kernel_args)):
            message = f"the chart `{chart.name}` needs {needs}, which cannot be added to `image`"
            hint = "describe the installer with `schematic` instead, or make sure that the image has them"
            yield errors.Problem(message, values.entries["image"].where, hint)


def warn_of_conflicts(stack: layers.Stack) -> Iterator[errors.Problem]:
    """Warn where an add-on changes or removes what another set, unless a higher layer then sets the field itself."""
    owners = {
        root.source.file + root.source.layer: each.addon for each in stack.layers for root in each.roots
    }
    if len(set(owners.values()) - {""}) < 2:
        return
    of_document = functools.cache(lambda document: dict(leaves.of_document(document, stack.config.schema)))

    def owner(leaf: leaves.Leaf | None) -> str:
        return owners.get(leaf.node.source.file + leaf.node.source.layer, "") if leaf else ""

    for layer, below, above in zip(stack.layers, stack.stages, stack.stages[1:], strict=False):
        kept = set(above.documents) if layer.addon else set()
        for document in (each for each in below.documents if layer.addon and each not in kept):
            changed, final = (each.find(*document.identity) for each in (above, stack.stages[-1]))
            for key, old in leaves.of_document(document, stack.config.schema, changed):
                # An add-on is meant to override those that it takes.
                if not owner(old) or f"{owner(old)}.".startswith(f"{layer.addon}."):
                    continue
                new, last = (of_document(each).get(key) if each else None for each in (changed, final))
                if (new and new.node.data() == old.node.data()) or (last and not owner(last)):
                    continue
                if isinstance(old.node, nodes.Scalar):
                    yield errors.Problem(
                        f"the add-ons `{owner(old)}` and `{layer.addon}` set `{old.label}` differently",
                        new.node.where if new else layer.roots[0].where,
                        f"`{layer.addon}` wins, as it is listed later; to settle it, set the field in a patch",
                    )
