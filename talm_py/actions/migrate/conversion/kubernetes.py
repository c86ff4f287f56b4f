"""The Kubernetes settings, which documents hold from v1.14. The API server has a module of its own."""

import hashlib
import re
from collections.abc import Callable

from ....talos import directives, literals
from ....yamltree import nodes
from . import apiserver, draft, host
from .draft import Move, NoHomeError, Work

CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
MANIFESTS = "cluster.extraManifests"
_KUBELET, _FEATURES = "machine.kubelet", "machine.features"
_MOUNT_HINT = (
    "put the data in a UserVolumeConfig, which the kubelet sees under /var/mnt, and remove the mount; "
    "or keep the mount with `--to v1.13`, whose configs v1.14 nodes also run"
)


def _node(work: Work) -> None:
    kind = "KubeNodeConfig"
    work.carry(_KUBELET, kind, "skipNodeRegistration registerWithFQDN nodeIP")
    maps = {key: work.take(f"machine.node{key.title()}") for key in ("labels", "annotations", "taints")}
    old, new = (work.take(f"cluster.allowSchedulingOn{key}") for key in ("Masters", "ControlPlanes"))
    switch = new or old
    allowed = work.flag(switch, "cluster.allowSchedulingOnControlPlanes")
    # v1alpha1 adds the role's label and taint by itself, whereas the document is literal.
    implied: dict[str, object] = {}
    implicit = work.whole and (kind, "") not in work.others
    if implicit or draft.directive(maps["labels"]):
        implied["labels"] = ""
    if allowed is False or (not allowed and (implicit or draft.directive(maps["taints"]))):
        implied["taints"] = draft.made("NoSchedule", switch) if switch else "NoSchedule"
    elif switch and not work.whole and not draft.directive(maps["taints"]):
        implied["taints"] = draft.made(draft.DELETE, switch)
    work.put(kind, {key: node for key, node in maps.items() if node is not None and node.data()})
    for key, value in implied.items() if work.role != "worker" else ():
        document = work.document(kind, controlplane_only=True)
        held = work.mapping(document.get(key), f"machine.node{key.title()}")
        entries = {directives.KEY: "replace"} if draft.deleted(held) else held.entries
        document[key] = {**entries, CONTROL_PLANE_ROLE: value}


def _kubelet(work: Work) -> None:
    section = work.find(_KUBELET)
    work.refuse(_KUBELET, "extraMounts", _MOUNT_HINT)
    path = f"{_KUBELET}.disableManifestsDirectory"
    disabled = work.take(path)
    if section is not None and not work.flag(disabled, path) and (work.whole or disabled):
        raise NoHomeError(path, disabled or section, "KubeletConfig always disables that directory")
    apiserver.image(work, _KUBELET, "KubeletConfig")
    work.carry(_KUBELET, "KubeletConfig", "clusterDNS extraArgs extraConfig>config")
    work.carry(_KUBELET, "KubeletConfig", "defaultRuntimeSeccompProfileEnabled")
    work.carry(_KUBELET, "KubeCredentialProviderConfig", "credentialProviderConfig>configuration")


def _component(section: str, kind: str, switch: str, keys: str) -> Move:
    def run(work: Work) -> None:
        enabled = work.inverted(work.take(f"{switch}.disabled"), f"{switch}.disabled")
        work.put(kind, {"enabled": enabled})
        work.refuse(section, "extraVolumes")
        optional = kind == "KubeCoreDNSConfig" or (enabled is not None and not enabled.data())
        apiserver.image(work, section, kind, optional=optional)
        work.carry(section, kind, keys)

    return Move(section, "v1.14", f"{section} {switch}", run, True)


def _feature(key: str, kind: str, keys: str) -> Move:
    """Make the move for a feature that is on while its document exists."""
    path = f"{_FEATURES}.{key}"

    def run(work: Work) -> None:
        section = work.find(path)
        stated = work.flag(work.take(f"{path}.enabled"), f"{path}.enabled")
        present = [config.legacy.get(*path.split("."), "enabled") for config in work.context.present]
        if section is None or not (not work.whole and all(present) if stated is None else stated):
            work.take(path)
            work.remove(kind, "", section or work.legacy)
            return
        work.carry(path, kind, keys)
        document = work.document(kind)
        ports = {config.legacy.get(*path.split("."), "port") for config in work.context.present}
        if kind == "KubePrismConfig" and ("port" not in document or draft.deleted(document["port"])):
            document["port"] = (ports.pop() if len(ports) == 1 else None) or 7445

    return Move(path, "v1.14", path, run, True)


def _cluster(work: Work) -> None:
    if (port := work.find("cluster.controlPlane.localAPIServerPort")) is not None:
        raise NoHomeError("cluster.controlPlane.localAPIServerPort", port, "it stays with the API server")
    work.carry("cluster", "KubeClusterConfig", "clusterName controlPlane.endpoint>endpoint")


def _network(work: Work) -> None:
    section, path = "cluster.network", "cluster.network.cni"
    work.carry(section, "KubeNetworkConfig", "dnsDomain podSubnets serviceSubnets")
    if work.whole:
        defaults = {
            "dnsDomain": "cluster.local",
            "podSubnets": ["10.244.0.0/16"],
            "serviceSubnets": ["10.96.0.0/12"],
        }
        document = work.document("KubeNetworkConfig")
        document |= {
            key: value for key, value in defaults.items() if key not in document or not document[key].data()
        }
    given = work.take(f"{path}.name")
    name = work.literal(given, f"{path}.name")
    _external(work, f"{path}.urls")
    if given is not None and name not in ("", "flannel"):
        work.remove("KubeFlannelCNIConfig", "", given)
        work.take(f"{path}.flannel")
        return
    if given is not None or (work.whole and work.controlplane):
        backend = draft.made("vxlan", given) if given else "vxlan"
        work.put("KubeFlannelCNIConfig", {"backendType": backend, "backendPort": 4789})
    work.carry(f"{path}.flannel", "KubeFlannelCNIConfig", "extraArgs kubeNetworkPoliciesEnabled")


def _external(work: Work, path: str) -> None:
    urls = work.take(path)
    work.clear(urls, path, "KubeExternalManifestConfig")
    headers = work.original.find("cluster", "extraManifestHeaders")
    for url in work.items(urls, path):
        text = work.peek(url) or str(url.data())
        # The name is committed and shown, so it takes nothing from a URL that the values hide.
        stem = (str(url.data()) if url.tag else text.partition("?")[0].rstrip("/").rpartition("/")[2]).lower()
        stem = re.sub(r"[^a-z0-9]+", "-", re.sub(r"\.(ya?ml|json)$", "", stem))[:40].strip("-") or "manifest"
        name = f"{stem}-{hashlib.sha256(str(url.data()).encode()).hexdigest()[:6]}"
        work.put("KubeExternalManifestConfig", {"url": url, "headers": headers}, name)


def _extra_manifests(work: Work) -> None:
    headers = work.take("cluster.extraManifestHeaders")
    needed_elsewhere = work.original.get("cluster", "externalCloudProvider", "manifests") or not (
        work.whole or work.find(MANIFESTS)
    )
    if headers is not None and headers.data() and needed_elsewhere:
        raise NoHomeError(
            "cluster.extraManifestHeaders", headers, "they serve URLs that are listed elsewhere"
        )
    _external(work, MANIFESTS)


def _check_name(work: Work, kind: str, name: nodes.Node | None, path: str, entry: nodes.Map) -> nodes.Scalar:
    text = work.peek(name)
    if not isinstance(name, nodes.Scalar) or (text is not None and not literals.is_dns_subdomain(text)):
        raise NoHomeError(path, entry, "a document's name must be a DNS subdomain")
    if (kind, name.text) in work.others or any(key[:2] == (kind, name.text) for key in work.documents):
        raise NoHomeError(path, entry, "two entries share a name")
    return name


def _inline_manifests(work: Work) -> None:
    path, kind = "cluster.inlineManifests", "KubeInlineManifestConfig"
    manifests = work.take(path)
    work.clear(manifests, path, kind)
    for item in work.items(manifests, path):
        entry = work.mapping(item, path)
        if draft.deleted(entry):
            work.remove(kind, entry.text("name"), entry)
        else:
            name = _check_name(work, kind, entry.find("name"), path, entry)
            work.put(kind, {"manifest": entry.find("contents") or ""}, name)


def _pods(work: Work) -> None:
    path, kind = "machine.pods", "KubeStaticPodConfig"
    pods = work.take(path)
    work.clear(pods, path, kind)
    for item in work.items(pods, path):
        pod = work.mapping(item, path)
        parts = (work.literal(pod.find("metadata", key), path) or "default" for key in ("namespace", "name"))
        work.put(kind, {"pod": item}, _check_name(work, kind, nodes.string("-".join(parts), pod), path, pod))


def _discovery(work: Work) -> None:
    path = "cluster.discovery"
    section = work.find(path) or work.legacy
    on, no_service, no_kubernetes = (
        work.flag(work.take(f"{path}.{key}"), f"{path}.{key}")
        for key in ("enabled", "registries.service.disabled", "registries.kubernetes.disabled")
    )
    endpoint = work.take(f"{path}.registries.service.endpoint")
    present = [config.legacy.get("cluster", "discovery", "enabled") for config in work.context.present]
    off = on is False or (on is None and (work.whole or not all(present)))
    if not off and (no_kubernetes is False or (no_kubernetes is None and work.whole)):
        raise NoHomeError(f"{path}.registries.kubernetes", section, "no document turns that registry on")
    if off or no_service:
        work.remove("DiscoveryServiceConfig", "default", section)
    elif on or endpoint is not None:
        default = draft.made("https://discovery.talos.dev/", section)
        given = (
            endpoint if endpoint is not None and endpoint.data() and not draft.deleted(endpoint) else default
        )
        work.put("DiscoveryServiceConfig", {"endpoint": given}, "default")


def _identity(work: Work) -> None:
    if work.whole and (section := work.find("cluster.discovery")) is not None:
        raise NoHomeError("cluster.id", section, "cluster.discovery needs it there")
    work.carry("cluster", "DiscoveryIdentityConfig", "id>clusterID secret>clusterSecret")


def _authorities(work: Work) -> None:
    pair = host.pem_pair(work, work.take("cluster.ca"), "cluster.ca")
    path = "cluster.acceptedCAs"
    accepted = [
        work.pem(work.mapping(each, path).find("crt"), path) for each in work.items(work.take(path), path)
    ]
    if isinstance(pair, dict) and "key" not in pair:
        accepted.insert(0, pair["cert"])
        pair = None
    work.put("KubeAPIServerCAConfig", {"issuingCA": pair, "acceptedCAs": accepted or None})
    aggregator = host.pem_pair(work, work.take("cluster.aggregatorCA"), "cluster.aggregatorCA")
    work.put("KubeAggregatorCAConfig", {"issuingCA": aggregator})


def _service_account(work: Work) -> None:
    key = work.pem(work.take("cluster.serviceAccount.key"), "cluster.serviceAccount.key")
    # Tokens name their issuer, which v1alpha1 takes from the endpoint. A project's base does so too.
    endpoint = work.original.find("cluster", "controlPlane", "endpoint")
    follows = work.context.below is None and work.role != "worker" and (key is not None or not work.whole)
    work.put(
        "KubeServiceAccountConfig",
        {"issuer.privateKey": key, "issuer.issuerURL": endpoint if follows else None},
    )


def _etcd_encryption(work: Work) -> None:
    # etcd stores the provider's and the key's name with each Secret.
    providers: list[object] = [
        {provider: {"keys": [{"name": name, "secret": secret}]}}
        for provider, name in (("secretbox", "key2"), ("aescbc", "key1"))
        if (secret := work.take(f"cluster.{provider}EncryptionSecret")) is not None and secret.data()
    ]
    if providers and not work.whole:
        reason = "the document lists all providers in order, and a patch can only add to that list"
        raise NoHomeError("cluster.*EncryptionSecret", work.legacy, reason, "keep the key in secrets.yaml")
    if providers:
        resources = [{"resources": ["secrets"], "providers": [*providers, {"identity": {}}]}]
        work.put("KubeEtcdEncryptionConfig", {"config": {"resources": resources}})


def _displacing_move(name: str, paths: str, run: Callable[[Work], None]) -> Move:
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
    _component("cluster.proxy", "KubeProxyConfig", "cluster.proxy", "mode extraArgs"),
    _component("cluster.coreDNS", "KubeCoreDNSConfig", "cluster.coreDNS", ""),
    Move(MANIFESTS, "v1.14", f"{MANIFESTS} cluster.extraManifestHeaders", _extra_manifests),
    Move("cluster.inlineManifests", "v1.14", "cluster.inlineManifests", _inline_manifests),
]
