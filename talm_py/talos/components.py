"""The images of the Kubernetes components in a config of any shape."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from ..yamltree import nodes
from . import config as configs
from . import contract as contracts
from . import superseded, versions

if TYPE_CHECKING:
    import semver

KUBELET, API_SERVER, PROXY = "the kubelet", "kube-apiserver", "kube-proxy"
_PATHS = {
    KUBELET: "machine.kubelet.image",
    API_SERVER: "cluster.apiServer.image",
    "kube-controller-manager": "cluster.controllerManager.image",
    "kube-scheduler": "cluster.scheduler.image",
    PROXY: "cluster.proxy.image",
}


class Image(NamedTuple):
    """A component's image, or "" if the config leaves it to Talos, and the version that it is."""

    name: str
    version: "semver.Version"

    def at(self, version: "semver.Version") -> str:
        """Name the same image at another version. A suffix such as `-fat` stays, and a digest goes."""
        return versions.retag(
            self.name, versions.image_tag(self.name).replace(str(self.version), str(version), 1)
        )


def read(config: configs.Config, release: contracts.Contract) -> dict[str, Image]:
    """Give each component whose version can be told. With no image it runs the default of the node's `release`."""
    found = {}
    for name, path in _PATHS.items() if config.is_controlplane else [(KUBELET, _PATHS[KUBELET])]:
        image = superseded.setting_text(config, path)
        if version := versions.parse_image(image or f":{release.default_kubernetes}"):
            found[name] = Image(image, version.finalize_version())
    return found


def replace(config: configs.Config, images: Mapping[str, str]) -> configs.Config:
    """Give components other images, where the config names one."""
    wanted = {id(superseded.find_setting(config, _PATHS[name])): image for name, image in images.items()}

    def change(node: nodes.Scalar) -> nodes.Node:
        return nodes.string(wanted[id(node)], node) if id(node) in wanted else node

    documents = []
    for document in config.documents:
        body = nodes.map_scalars(document.body, change)
        assert isinstance(body, nodes.Map)
        documents.append(document.having(body))
    return config.having(documents)
