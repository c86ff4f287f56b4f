"""The Kubernetes settings, which documents hold from v1.14. The API server has a module of its own."""

import hashlib
import re
from collections.abc import Callable

from ....talos import directives, literals
from ....yamltree import nodes
from . import apiserver, draft, host, proxy
from .draft import Conversion, Move, NoHomeError

CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
MANIFESTS = "cluster.extraManifests"
_KUBELET, _FEATURES = "machine.kubelet", "machine.features"
_MOUNT_HINT = (
    "put the data in a UserVolumeConfig, which the kubelet sees under /var/mnt, and remove the mount; "
    "or keep the mount with `--to v1.13`, whose configs v1.14 nodes also run"
)


def _node(conversion: Conversion) -> None:
    kind = "KubeNodeConfig"
    conversion.carry(_KUBELET, kind, "skipNodeRegistration registerWithFQDN nodeIP")
    maps = {key: conversion.take(f"machine.node{key.title()}") for key in ("labels", "annotations", "taints")}
    old, new = (conversion.take(f"cluster.allowSchedulingOn{key}") for key in ("Masters", "ControlPlanes"))
    switch = new or old
    allowed = conversion.flag(switch, "cluster.allowSchedulingOnControlPlanes")
    # v1alpha1 adds the role's label and taint by itself, whereas the document is literal.
    implied: dict[str, object] = {}
    implicit = conversion.whole and (kind, "") not in conversion.others
    if implicit or draft.directive(maps["labels"]):
        implied["labels"] = ""
    if allowed is False or (not allowed and (implicit or draft.directive(maps["taints"]))):
        implied["taints"] = draft.build_at("NoSchedule", switch) if switch else "NoSchedule"
    elif switch and not conversion.whole and not draft.directive(maps["taints"]):
        implied["taints"] = draft.build_at(draft.DELETE, switch)
    conversion.put(kind, {key: node for key, node in maps.items() if node is not None and node.data()})
    for key, value in implied.items() if conversion.role != "worker" else ():
        document = conversion.document(kind, controlplane_only=True)
        held = conversion.mapping(document.get(key), f"machine.node{key.title()}")
        entries = {directives.KEY: "replace"} if draft.is_delete(held) else held.entries
        document[key] = {**entries, CONTROL_PLANE_ROLE: value}


def _kubelet(conversion: Conversion) -> None:
    section = conversion.find(_KUBELET)
    conversion.refuse(_KUBELET, "extraMounts", _MOUNT_HINT)
    path = f"{_KUBELET}.disableManifestsDirectory"
    disabled = conversion.take(path)
    if section is not None and not conversion.flag(disabled, path) and (conversion.whole or disabled):
        raise NoHomeError(path, disabled or section, "KubeletConfig always disables that directory")
    apiserver.image(conversion, _KUBELET, "KubeletConfig")
    conversion.carry(_KUBELET, "KubeletConfig", "clusterDNS extraArgs extraConfig")
    conversion.carry(_KUBELET, "KubeletConfig", "defaultRuntimeSeccompProfileEnabled")
    conversion.carry(_KUBELET, "KubeCredentialProviderConfig", "credentialProviderConfig")


def _component(section: str, kind: str, switch: str, keys: str) -> Move:
    def run(conversion: Conversion) -> None:
        enabled = conversion.inverted(conversion.take(f"{switch}.disabled"), f"{switch}.disabled")
        conversion.put(kind, {"enabled": enabled})
        conversion.refuse(section, "extraVolumes")
        optional = kind == "KubeCoreDNSConfig" or (enabled is not None and not enabled.data())
        apiserver.image(conversion, section, kind, optional=optional)
        conversion.carry(section, kind, keys)
        if kind == "KubeProxyConfig":
            proxy.convert_flags(conversion)

    return Move(section, "v1.14", f"{section} {switch}", run, True)


def _feature(key: str, kind: str, keys: str) -> Move:
    """Make the move for a feature that is on while its document exists."""
    path = f"{_FEATURES}.{key}"

    def run(conversion: Conversion) -> None:
        section = conversion.find(path)
        stated = conversion.flag(conversion.take(f"{path}.enabled"), f"{path}.enabled")
        present = [config.legacy.get(*path.split("."), "enabled") for config in conversion.context.present]
        if section is None or not (not conversion.whole and all(present) if stated is None else stated):
            conversion.take(path)
            conversion.remove(kind, "", section or conversion.legacy)
            return
        conversion.carry(path, kind, keys)
        document = conversion.document(kind)
        ports = {config.legacy.get(*path.split("."), "port") for config in conversion.context.present}
        if kind == "KubePrismConfig" and ("port" not in document or draft.is_delete(document["port"])):
            document["port"] = (ports.pop() if len(ports) == 1 else None) or 7445

    return Move(path, "v1.14", path, run, True)


def _cluster(conversion: Conversion) -> None:
    if (port := conversion.find("cluster.controlPlane.localAPIServerPort")) is not None:
        raise NoHomeError("cluster.controlPlane.localAPIServerPort", port, "it stays with the API server")
    conversion.carry("cluster", "KubeClusterConfig", "clusterName controlPlane.endpoint")


def _network(conversion: Conversion) -> None:
    section, path = "cluster.network", "cluster.network.cni"
    conversion.carry(section, "KubeNetworkConfig", "dnsDomain podSubnets serviceSubnets")
    if conversion.whole:
        defaults = {
            "dnsDomain": "cluster.local",
            "podSubnets": ["10.244.0.0/16"],
            "serviceSubnets": ["10.96.0.0/12"],
        }
        document = conversion.document("KubeNetworkConfig")
        document |= {
            key: value for key, value in defaults.items() if key not in document or not document[key].data()
        }
    given = conversion.take(f"{path}.name")
    name = conversion.literal(given, f"{path}.name")
    _external(conversion, f"{path}.urls")
    if given is not None and name not in ("", "flannel"):
        conversion.remove("KubeFlannelCNIConfig", "", given)
        conversion.take(f"{path}.flannel")
        return
    if given is not None or (conversion.whole and conversion.controlplane):
        backend = draft.build_at("vxlan", given) if given else "vxlan"
        conversion.put("KubeFlannelCNIConfig", {"backendType": backend, "backendPort": 4789})
    conversion.carry(f"{path}.flannel", "KubeFlannelCNIConfig", "extraArgs kubeNetworkPoliciesEnabled")


def _external(conversion: Conversion, path: str) -> None:
    urls = conversion.take(path)
    conversion.clear(urls, path, "KubeExternalManifestConfig")
    headers = conversion.original.find("cluster", "extraManifestHeaders")
    for url in conversion.items(urls, path):
        text = conversion.peek(url) or str(url.data())
        # The name is committed and shown, so it takes nothing from a URL that the values hide.
        stem = (str(url.data()) if url.tag else text.partition("?")[0].rstrip("/").rpartition("/")[2]).lower()
        stem = re.sub(r"[^a-z0-9]+", "-", re.sub(r"\.(ya?ml|json)$", "", stem))[:40].strip("-") or "manifest"
        name = f"{stem}-{hashlib.sha256(str(url.data()).encode()).hexdigest()[:6]}"
        conversion.put("KubeExternalManifestConfig", {"url": url, "headers": headers}, name)


def _extra_manifests(conversion: Conversion) -> None:
    headers = conversion.take("cluster.extraManifestHeaders")
    needed_elsewhere = conversion.original.get("cluster", "externalCloudProvider", "manifests") or not (
        conversion.whole or conversion.find(MANIFESTS)
    )
    if headers is not None and headers.data() and needed_elsewhere:
        raise NoHomeError(
            "cluster.extraManifestHeaders", headers, "they serve URLs that are listed elsewhere"
        )
    _external(conversion, MANIFESTS)


def _check_name(
    conversion: Conversion, kind: str, name: nodes.Node | None, path: str, entry: nodes.Map
) -> nodes.Scalar:
    text = conversion.peek(name)
    if not isinstance(name, nodes.Scalar) or (text is not None and not literals.is_dns_subdomain(text)):
        raise NoHomeError(path, entry, "a document's name must be a DNS subdomain")
    if (kind, name.text) in conversion.others or any(
        key[:2] == (kind, name.text) for key in conversion.documents
    ):
        raise NoHomeError(path, entry, "two entries share a name")
    return name


def _inline_manifests(conversion: Conversion) -> None:
    path, kind = "cluster.inlineManifests", "KubeInlineManifestConfig"
    manifests = conversion.take(path)
    conversion.clear(manifests, path, kind)
    for item in conversion.items(manifests, path):
        entry = conversion.mapping(item, path)
        if draft.is_delete(entry):
            conversion.remove(kind, entry.text("name"), entry)
        else:
            name = _check_name(conversion, kind, entry.find("name"), path, entry)
            conversion.put(kind, {"manifest": entry.find("contents") or ""}, name)


def _pods(conversion: Conversion) -> None:
    path, kind = "machine.pods", "KubeStaticPodConfig"
    pods = conversion.take(path)
    conversion.clear(pods, path, kind)
    for item in conversion.items(pods, path):
        pod = conversion.mapping(item, path)
        parts = (
            conversion.literal(pod.find("metadata", key), path) or "default" for key in ("namespace", "name")
        )
        conversion.put(
            kind, {"pod": item}, _check_name(conversion, kind, nodes.string("-".join(parts), pod), path, pod)
        )


def _discovery(conversion: Conversion) -> None:
    path = "cluster.discovery"
    section = conversion.find(path) or conversion.legacy
    on, no_service, no_kubernetes = (
        conversion.flag(conversion.take(f"{path}.{key}"), f"{path}.{key}")
        for key in ("enabled", "registries.service.disabled", "registries.kubernetes.disabled")
    )
    endpoint = conversion.take(f"{path}.registries.service.endpoint")
    present = [config.legacy.get("cluster", "discovery", "enabled") for config in conversion.context.present]
    off = on is False or (on is None and (conversion.whole or not all(present)))
    if not off and (no_kubernetes is False or (no_kubernetes is None and conversion.whole)):
        raise NoHomeError(f"{path}.registries.kubernetes", section, "no document turns that registry on")
    if off or no_service:
        conversion.remove("DiscoveryServiceConfig", "default", section)
    elif on or endpoint is not None:
        default = draft.build_at("https://discovery.talos.dev/", section)
        given = (
            endpoint
            if endpoint is not None and endpoint.data() and not draft.is_delete(endpoint)
            else default
        )
        conversion.put("DiscoveryServiceConfig", {"endpoint": given}, "default")


def _identity(conversion: Conversion) -> None:
    if conversion.whole and (section := conversion.find("cluster.discovery")) is not None:
        raise NoHomeError("cluster.id", section, "cluster.discovery needs it there")
    conversion.carry("cluster", "DiscoveryIdentityConfig", "id secret")


def _authorities(conversion: Conversion) -> None:
    pair = host.pem_pair(conversion, conversion.take("cluster.ca"), "cluster.ca")
    path = "cluster.acceptedCAs"
    accepted = [
        conversion.pem(conversion.mapping(each, path).find("crt"), path)
        for each in conversion.items(conversion.take(path), path)
    ]
    if isinstance(pair, dict) and "key" not in pair:
        accepted.insert(0, pair["cert"])
        pair = None
    conversion.put("KubeAPIServerCAConfig", {"issuingCA": pair, "acceptedCAs": accepted or None})
    aggregator = host.pem_pair(conversion, conversion.take("cluster.aggregatorCA"), "cluster.aggregatorCA")
    conversion.put("KubeAggregatorCAConfig", {"issuingCA": aggregator})


def _service_account(conversion: Conversion) -> None:
    key = conversion.pem(conversion.take("cluster.serviceAccount.key"), "cluster.serviceAccount.key")
    # Tokens name their issuer, which v1alpha1 takes from the endpoint. A project's base does so too.
    endpoint = conversion.original.find("cluster", "controlPlane", "endpoint")
    follows = (
        conversion.context.below is None
        and conversion.role != "worker"
        and (key is not None or not conversion.whole)
    )
    conversion.put(
        "KubeServiceAccountConfig",
        {"issuer.privateKey": key, "issuer.issuerURL": endpoint if follows else None},
    )


def _etcd_encryption(conversion: Conversion) -> None:
    # etcd stores the provider's and the key's name with each Secret.
    providers: list[object] = [
        {provider: {"keys": [{"name": name, "secret": secret}]}}
        for provider, name in (("secretbox", "key2"), ("aescbc", "key1"))
        if (secret := conversion.take(f"cluster.{provider}EncryptionSecret")) is not None and secret.data()
    ]
    if providers and not conversion.whole:
        reason = "the document lists all providers in order, and a patch can only add to that list"
        raise NoHomeError(
            "cluster.*EncryptionSecret", conversion.legacy, reason, "keep the key in secrets.yaml"
        )
    if providers:
        resources = [{"resources": ["secrets"], "providers": [*providers, {"identity": {}}]}]
        conversion.put("KubeEtcdEncryptionConfig", {"config": {"resources": resources}})


def _etcd(conversion: Conversion) -> None:
    section, kind = "cluster.etcd", "EtcdMemberConfig"
    pair = host.pem_pair(conversion, conversion.take(f"{section}.ca"), f"{section}.ca")
    conversion.put("EtcdCAConfig", {"issuingCA": pair})
    if conversion.whole and conversion.controlplane:
        conversion.document(kind)
    subnet, listed = (conversion.take(f"{section}.{key}") for key in ("subnet", "advertisedSubnets"))
    if (
        subnet is not None
        and subnet.data()
        and not draft.is_delete(subnet)
        and not (listed and listed.data())
    ):
        # The older field picks only the advertised address, and etcd listens on all.
        listed = draft.build_at([subnet], subnet)
        listening = conversion.find(f"{section}.listenSubnets")
        if listening is None or not listening.data():
            reason = "etcd listens on all addresses beside it, and beside `advertisedSubnets` only on those"
            raise NoHomeError(f"{section}.subnet", subnet, reason, "write `advertisedSubnets` in its place")
    conversion.put(kind, {"advertisedSubnets": listed})
    conversion.carry(section, kind, "image extraArgs listenSubnets")


def _displacing_move(name: str, paths: str, run: Callable[[Conversion], None]) -> Move:
    return Move(name, "v1.14", paths, run, True)


_CONTROL_PLANE = "machine.controlPlane"
MOVES = [
    _displacing_move("cluster.discovery", "cluster.discovery", _discovery),
    _displacing_move("the discovery identity", "cluster.id cluster.secret", _identity),
    _displacing_move(
        "the node's labels and taints",
        f"{_KUBELET} machine.nodeLabels machine.nodeAnnotations machine.nodeTaints "
        "cluster.allowSchedulingOnControlPlanes cluster.allowSchedulingOnMasters",
        _node,
    ),
    _displacing_move(_KUBELET, _KUBELET, _kubelet),
    Move("machine.pods", "v1.14", "machine.pods", _pods),
    _feature("kubePrism", "KubePrismConfig", "port"),
    _feature(
        "kubernetesTalosAPIAccess", "KubeTalosAPIAccessConfig", "allowedRoles allowedKubernetesNamespaces"
    ),
    _displacing_move("cluster.network", "cluster.network", _network),
    _displacing_move(
        "the Kubernetes CAs", "cluster.ca cluster.acceptedCAs cluster.aggregatorCA", _authorities
    ),
    _displacing_move(
        "the service account key", "cluster.serviceAccount cluster.controlPlane.endpoint", _service_account
    ),
    _displacing_move(
        "etcd encryption",
        "cluster.secretboxEncryptionSecret cluster.aescbcEncryptionSecret",
        _etcd_encryption,
    ),
    _displacing_move(
        "cluster.apiServer", "cluster.apiServer cluster.controlPlane.localAPIServerPort", apiserver.convert
    ),
    _displacing_move("the cluster's name and endpoint", "cluster.clusterName cluster.controlPlane", _cluster),
    _component(
        "cluster.controllerManager",
        "KubeControllerManagerConfig",
        f"{_CONTROL_PLANE}.controllerManager",
        "extraArgs env resources",
    ),
    _component(
        "cluster.scheduler",
        "KubeSchedulerConfig",
        f"{_CONTROL_PLANE}.scheduler",
        "extraArgs env resources config",
    ),
    _component("cluster.proxy", "KubeProxyConfig", "cluster.proxy", "mode"),
    _component("cluster.coreDNS", "KubeCoreDNSConfig", "cluster.coreDNS", ""),
    Move(MANIFESTS, "v1.14", f"{MANIFESTS} cluster.extraManifestHeaders", _extra_manifests),
    Move("cluster.inlineManifests", "v1.14", "cluster.inlineManifests", _inline_manifests),
    Move("cluster.etcd", "v1.15", "cluster.etcd", _etcd, True),
]
