"""Read one setting from a config of any shape. A place is `machine.a.b`, `cluster.a` or `Kind.a`."""

from ... import errors
from ...talos import config as configs
from ...talos import literals
from ...yamltree import nodes

CLUSTER_NAME = ("cluster.clusterName", "KubeClusterConfig.clusterName")
INSTALLER = ("machine.install.image", "UnattendedInstallConfig.installer.image")


def split(place: str) -> tuple[str, tuple[str, ...]]:
    """A place's document kind, and the keys in it."""
    first, *rest = place.split(".")
    return (configs.LEGACY, (first, *rest)) if first in ("machine", "cluster") else (first, tuple(rest))


def find(config: configs.Config, *places: str) -> nodes.Node | None:
    found = (config.body(kind).find(*keys) for kind, keys in map(split, places))
    return next((node for node in found if node is not None and node.data()), None)


def text(config: configs.Config, *places: str) -> str:
    node = find(config, *places)
    return node.text if isinstance(node, nodes.Scalar) else ""


def role(config: configs.Config) -> str:
    return "controlplane" if config.is_controlplane else "worker"


def endpoint(config: configs.Config) -> str:
    found = text(config, "cluster.controlPlane.endpoint", "KubeClusterConfig.endpoint")
    if not found or literals.url(found).scheme != "https":
        hint = "import a node's whole config, not a patch"
        where = errors.Location(config.documents[0].body.source.file)
        raise errors.TalmError("the config names no https cluster endpoint", where=where, hint=hint)
    return found
