"""The preset's values that could say what all the configs say. Each is only a proposal, until it is tried."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...machine import model
from ...secrets import fields
from ...talos import config as configs
from ...talos import network, superseded
from ...yamltree import nodes

# Each value, and the v1alpha1 path of the setting that it gives in any shape.
_EVERY_NODE = {
    "podSubnets": "cluster.network.podSubnets",
    "serviceSubnets": "cluster.network.serviceSubnets",
    "advertisedSubnets": "machine.kubelet.nodeIP.validSubnets",
    "image": "machine.install.image",
    "clusterDomain": "cluster.network.dnsDomain",
    "certSANs": "machine.certSANs",
    "timeServers": "machine.time.servers",
    "extraKernelModules": "machine.kernel.modules",
    "extraMachineFiles": "machine.files",
    "extraSysctls": "machine.sysctls",
    "extraKubeletExtraArgs": "machine.kubelet.extraConfig",
}
_CONTROL_PLANES = {
    "extraApiServerArgs": "cluster.apiServer.extraArgs",
    "extraControllerManagerArgs": "cluster.controllerManager.extraArgs",
    "extraSchedulerArgs": "cluster.scheduler.extraArgs",
}


def proposals(wanted: Sequence[configs.Config]) -> Iterator[dict[str, Any]]:
    """Propose values for what all configs say. Those that stand or fall together come as one proposal."""
    planes = [config for config in wanted if config.is_controlplane]
    for group, paths in ((wanted, _EVERY_NODE), (planes, _CONTROL_PLANES)):
        for value, path in paths.items():
            found = (superseded.find_setting(config, path) for config in group)
            shared = _shared([node.data() if node else None for node in found])
            if shared and value == "extraApiServerArgs":
                # `migrate` turns these into documents, which it can do in a patch only.
                shared = {key: flag for key, flag in shared.items() if not superseded.kind_for_flag(key)}
            if shared:
                yield {value: shared}
    if mirrors := _shared(list(map(_mirrors, wanted))):
        yield {"registryMirrors": mirrors}
    vips = [{vip.name: vip.body.text("link") for vip in plane.all("Layer2VIPConfig")} for plane in planes]
    for ip, link in list((_shared(vips) or {}).items())[:1]:
        yield {"floatingIP": ip, "vipLink": link}


def network_values(wanted: Sequence[configs.Config]) -> Iterator[str]:
    """Name the switches that make discovery describe the links as these configs do."""
    resolved = [model.resolve(config).links.values() for config in wanted]
    if any(not links or any(link.dhcp for link in links) for links in resolved):
        yield "network.keepDynamic"
    for links in resolved:
        if sum(any(route.destination is None for route in link.routes) for link in links) > 1:
            yield "network.keepAllGateways"
    if any(c.contract.network_documents and superseded.find_setting(c, network.INTERFACES) for c in wanted):
        yield "network.preserveExisting"


def _shared(versions: Sequence[Any]) -> Any:
    """The entries, the leading items or the scalar that all have, up to the first secret."""
    first = versions[0]
    if any(type(other) is not type(first) for other in versions):
        return None
    if isinstance(first, dict):
        same = {key: value for key, value in first.items() if all(v.get(key) == value for v in versions)}
        return {key: value for key, value in same.items() if _is_public({key: value})}
    if isinstance(first, list):
        items = []
        for column in zip(*versions, strict=False):
            if any(item != column[0] for item in column) or not _is_public({"item": column[0]}):
                break
            items.append(column[0])
        return items
    return first if all(other == first for other in versions) and _is_public({"item": first}) else None


def _is_public(data: dict[str, Any]) -> bool:
    return not fields.find("", nodes.build({"value": data}, nodes.Source("")))


def _mirrors(config: configs.Config) -> dict[str, Any]:
    """Read the mirrors as the value has them. It has one `overridePath` for all of a mirror's endpoints."""
    if not config.contract.network_documents:
        mirrors = config.legacy.get("machine", "registries", "mirrors") or {}
        return {
            host: _mirror(mirror.get("endpoints"), bool(mirror.get("overridePath")))
            for host, mirror in mirrors.items()
            if mirror
        }
    found = {}
    for document in config.all("RegistryMirrorConfig"):
        endpoints = document.body.maps("endpoints")
        overrides = {bool(each.get("overridePath")) for each in endpoints}
        if len(overrides) == 1:
            found[document.name] = _mirror([each.text("url") for each in endpoints], overrides.pop())
    return found


def _mirror(urls: list[str] | None, overrides_path: bool) -> dict[str, Any]:
    return {"endpoints": urls, "overridePath": True} if overrides_path else {"endpoints": urls}
