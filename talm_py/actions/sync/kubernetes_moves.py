"""The way from the Kubernetes that the nodes run to the project's: one minor at a time, API servers first."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...talos import components, contract, versions
from . import observing

if TYPE_CHECKING:
    import semver

# For each node, the components that are not yet to have the project's image, with the image that they have instead.
Held = dict[str, dict[str, str]]


class Move(NamedTuple):
    """One rollout of configs, which takes the API servers or else all other components to a `version`."""

    version: "semver.Version"
    api_servers_only: bool
    nodes: list[observing.Node]
    held: Held


class _Lag(NamedTuple):
    """A component that is older than the project wants it."""

    node: observing.Node
    component: str
    now: components.Image
    wanted: components.Image

    def image_at(self, limit: "semver.Version") -> str:
        version = min(max(self.now.version, limit), self.wanted.version)
        if version == self.wanted.version:
            return self.wanted.name
        return self.now.name if version == self.now.version and self.now.name else self.wanted.at(version)


class Route:
    """Works out the moves for observed nodes. A new node joins at the version of the cluster, and moves with it."""

    def __init__(self, nodes: Sequence[observing.Node]) -> None:
        images = (node.running.kubernetes.get(components.API_SERVER) for node in nodes if node.running)
        oldest = min((image.version for image in images if image), default=None)
        self._lags = [lag for node in nodes for lag in _find_lags(node, oldest)]

    def hold(
        self, api_servers: "semver.Version | None" = None, others: "semver.Version | None" = None
    ) -> Held:
        """Give the images for when the components have come this far. With no versions, none has moved."""
        held: Held = {}
        for lag in self._lags:
            limit = api_servers if lag.component == components.API_SERVER else others
            held.setdefault(lag.node.name, {})[lag.component] = lag.image_at(limit or lag.now.version)
        return held

    def list_moves(self) -> Iterator[Move]:
        """Yield the moves in order. No component is ever newer than an API server, as Kubernetes requires."""
        behind = None
        for version in self._list_versions():
            for api_servers_only in (True, False):
                moving = {
                    lag.node.name: lag.node
                    for lag in self._lags
                    if (lag.component == components.API_SERVER) == api_servers_only
                    and lag.image_at(version) != lag.image_at(behind or lag.now.version)
                }
                if moving:
                    held = self.hold(version, behind if api_servers_only else version)
                    yield Move(version, api_servers_only, list(moving.values()), held)
            behind = version

    def _list_versions(self) -> list["semver.Version"]:
        if not self._lags:
            return []
        first, last = (
            min(lag.now.version for lag in self._lags),
            max(lag.wanted.version for lag in self._lags),
        )
        between = (
            versions.parse(contract.find_kubernetes_release(minor))
            for minor in range(first.minor + 1, last.minor)
        )
        return [*filter(None, between), last]


def _find_lags(node: observing.Node, cluster: "semver.Version | None") -> Iterator[_Lag]:
    config = node.composed.config
    joining = components.Image("", cluster) if cluster else None
    for name, wanted in components.read(config, config.contract).items():
        now = node.running.kubernetes.get(name) if node.running else joining
        if now and wanted.name and now.version < wanted.version:
            yield _Lag(node, name, now, wanted)
