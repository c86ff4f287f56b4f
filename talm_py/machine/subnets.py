"""The subnets of pods and services, and the filters by which the kubelet and etcd pick their address."""

import contextlib
import ipaddress
from typing import NamedTuple

from ..talos import config as configs
from ..talos import literals, superseded
from ..yamltree import nodes

CLUSTER_DEFAULTS = {"podSubnets": "10.244.0.0/16", "serviceSubnets": "10.96.0.0/12"}


class Filter(NamedTuple):
    """Each step adds the addresses in a subnet or, after a `!`, takes them out again. With none, all pass."""

    steps: tuple[tuple[bool, literals.Network], ...]
    origin: nodes.Node | None

    @property
    def subnets(self) -> list[literals.Network]:
        """Those that add addresses."""
        return [subnet for adds, subnet in self.steps if adds]

    def admit(self, ip: literals.Address) -> bool:
        """Tell whether an address passes."""
        return next((adds for adds, subnet in reversed(self.steps) if ip in subnet), not self.subnets)


def read(config: configs.Config, path: str) -> Filter:
    """Read the filter that has this v1alpha1 path, from a config of any shape."""
    listed, steps = superseded.find_setting(config, path), []
    for item in listed.items if isinstance(listed, nodes.Seq) else ():
        text = str(item.data())
        with contextlib.suppress(ValueError):  # validation reports it
            steps.append((not text.startswith("!"), ipaddress.ip_interface(text.removeprefix("!")).network))
    return Filter(tuple(steps), listed.items[0] if isinstance(listed, nodes.Seq) else None)


def of_cluster(config: configs.Config, key: str) -> list[literals.Network]:
    """Return the `podSubnets` or the `serviceSubnets`, or Talos's default for them."""
    return read(config, f"cluster.network.{key}").subnets or [ipaddress.ip_network(CLUSTER_DEFAULTS[key])]
