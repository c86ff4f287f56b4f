"""The Kubernetes side of what Talos does with a config. A document, where there is one, decides."""

import contextlib
from typing import Any

from ....talos import literals, proxy_flags
from . import reading as readings

_Data = dict[str, Any]
_ROLE = "node-role.kubernetes.io/control-plane"
_NETWORK = {"dnsDomain": "cluster.local", "podSubnets": ["10.244.0.0/16"], "serviceSubnets": ["10.96.0.0/12"]}
_AUDIT = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}


def read(reading: readings.Reading) -> _Data:
    """Take the Kubernetes settings out of a config, under names that do not depend on its shape."""
    endpoint = reading.old("cluster.controlPlane.endpoint")
    cluster = {"clusterName": reading.old("cluster.clusterName"), "endpoint": endpoint}
    cluster = reading.one("KubeClusterConfig") or cluster
    network = reading.old("cluster.network")
    cni = (network or {}).pop("cni", {})
    prism = reading.old("machine.features.kubePrism") or {}
    identity = {"clusterID": reading.old("cluster.id"), "clusterSecret": reading.old("cluster.secret")}
    flannel = None
    if network is not None and cni.get("name", "flannel") == "flannel":
        flannel = {"backendType": "vxlan", "backendPort": 4789} | cni.get("flannel", {})
    network = reading.one("KubeNetworkConfig") or network
    everywhere = {
        "kubernetes": cluster | ({} if network is None else _NETWORK | readings.given(network)),
        **_node(reading),
        "kubePrism": readings.given(reading.one("KubePrismConfig"))
        or ({"port": prism.get("port") or 7445} if prism.get("enabled") else None),
        "discovery": _discovery(reading) | (reading.one("DiscoveryIdentityConfig") or identity),
        "kubernetesCA": _authority(
            reading, "cluster.ca", "KubeAPIServerCAConfig", reading.old("cluster.acceptedCAs")
        ),
        "pod": _pods(reading),
    }
    access = reading.old("machine.features.kubernetesTalosAPIAccess") or {}
    access = access if access.get("enabled") else {}
    if (document := reading.one("KubeTalosAPIAccessConfig")) is not None:
        access = document | {"enabled": True}
    control_plane = {
        "apiServer": _api_server(reading, cluster.get("endpoint") or ""),
        "aggregatorCA": _authority(reading, "cluster.aggregatorCA", "KubeAggregatorCAConfig", None),
        "serviceAccount": _service_account(reading, cluster.get("endpoint")),
        "etcdEncryption": _encryption(reading),
        "controllerManager": _component(reading, "controllerManager", "KubeControllerManagerConfig"),
        "scheduler": _component(reading, "scheduler", "KubeSchedulerConfig"),
        "proxy": _proxy(reading),
        "etcd": _etcd(reading),
        "coreDNS": _component(reading, "coreDNS", "KubeCoreDNSConfig"),
        "flannel": readings.given(reading.one("KubeFlannelCNIConfig") or flannel),
        "talosAPIAccess": access,
        "manifest": _manifests(reading, cni.get("urls", [])),
    }
    return everywhere | (control_plane if reading.controlplane else {})


def _node(reading: readings.Reading) -> _Data:
    kubelet = reading.old("machine.kubelet") or {}
    node = {key: kubelet.pop(key, None) for key in ("nodeIP", "registerWithFQDN", "skipNodeRegistration")}
    node |= {
        key: reading.old(f"machine.node{key.title()}") or {} for key in ("labels", "annotations", "taints")
    }
    masters, planes = (reading.old(f"cluster.allowSchedulingOn{key}") for key in ("Masters", "ControlPlanes"))
    if reading.controlplane:
        node["labels"][_ROLE] = ""
        if not (masters if planes is None else planes):
            node["taints"][_ROLE] = "NoSchedule"
    if (document := reading.one("KubeNodeConfig")) is not None:
        node = document
    kubelet["config"] = kubelet.pop("extraConfig", None)
    provider = kubelet.pop("credentialProviderConfig", None)
    if (document := reading.one("KubeletConfig")) is not None:
        kubelet = document | {"disableManifestsDirectory": True}
    kubelet["credentialProvider"] = (reading.one("KubeCredentialProviderConfig") or {}).get(
        "configuration", provider
    )
    return {
        name: {key: value for key, value in each.items() if value}
        for name, each in (("node", node), ("kubelet", kubelet))
    }


def _discovery(reading: readings.Reading) -> _Data:
    old = reading.old("cluster.discovery") or {}
    service, kubernetes = (old.get("registries", {}).get(key, {}) for key in ("service", "kubernetes"))
    endpoints = [each.get("endpoint") for each in reading.all("DiscoveryServiceConfig")]
    if old.get("enabled") and not service.get("disabled"):
        endpoints = [service.get("endpoint") or "https://discovery.talos.dev/"]
    return {
        "services": endpoints,
        "kubernetesRegistry": (old.get("enabled") and not kubernetes.get("disabled")) or None,
    }


def _authority(reading: readings.Reading, path: str, kind: str, accepted: list[_Data] | None) -> _Data:
    pair, trusted = (
        readings.pem_pair(reading.old(path)),
        [readings.pem(each.get("crt")) for each in accepted or []],
    )
    if (document := reading.one(kind)) is not None:
        pair, trusted = document.get("issuingCA", {}), document.get("acceptedCAs", [])
    return {
        "key": pair.get("key") or None,
        "trusted": readings.unique(list(filter(None, [pair.get("cert"), *trusted]))),
    }


def _pods(reading: readings.Reading) -> _Data:
    pods = {}
    for pod in reading.old("machine.pods") or []:
        metadata = pod.get("metadata", {})
        pods[f"{metadata.get('namespace', 'default')}-{metadata.get('name', 'default')}"] = pod
    return pods | {name: each.get("pod") for name, each in reading.by_name("KubeStaticPodConfig").items()}


def _service_account(reading: readings.Reading, endpoint: str | None) -> _Data:
    key = readings.pem(reading.old("cluster.serviceAccount.key"))
    return reading.one("KubeServiceAccountConfig") or (
        {"issuer": {"privateKey": key, "issuerURL": endpoint}} if key else {}
    )


def _encryption(reading: readings.Reading) -> _Data:
    """For each resource its providers in order, by the names that etcd stores with the data."""
    secretbox, aescbc = (reading.old(f"cluster.{name}EncryptionSecret") for name in ("secretbox", "aescbc"))
    document = reading.one("KubeEtcdEncryptionConfig")
    if document is None:
        keyed = [["secretbox", "key2", secretbox], ["aescbc", "key1", aescbc]]
        return {"secrets": [each for each in keyed if each[2]] + [["identity"]]}
    found: _Data = {}
    for entry in document.get("config", {}).get("resources", []):
        providers = [
            [name, *([key.get("name"), key.get("secret")] if key else [])]
            for provider in entry.get("providers", [])
            for name, options in provider.items()
            for key in (options or {}).get("keys", [None])
        ]
        for resource in entry.get("resources", []):
            found[resource] = readings.unique(found.get(resource, []) + providers)
    return found


def _component(reading: readings.Reading, name: str, kind: str) -> _Data:
    component = reading.old(f"cluster.{name}") or {}
    enabled = not (component.pop("disabled", None) or reading.old(f"machine.controlPlane.{name}.disabled"))
    if (document := reading.one(kind)) is not None:
        component, enabled = document, document.pop("enabled", True)
    return {"enabled": enabled} | (
        {key: value for key, value in component.items() if value} if enabled else {}
    )


def _proxy(reading: readings.Reading) -> _Data:
    """With a document, kube-proxy reads a configuration file and ignores most flags."""
    has_file = reading.has("KubeProxyConfig")
    proxy = _component(reading, "proxy", "KubeProxyConfig")
    flags = proxy.get("extraArgs", {})
    for flag in [each for each in flags if each not in proxy_flags.STILL_READ]:
        if has_file:
            del flags[flag]
        elif field := proxy_flags.FIELDS.get(flag):
            with contextlib.suppress(ValueError):
                given = flags[flag] if isinstance(flags[flag], list) else [flags[flag]]
                proxy[f"config.{field.path}"] = field.parse(list(map(str, given)))
                del flags[flag]
    return proxy


def _etcd(reading: readings.Reading) -> _Data:
    authority = _authority(reading, "cluster.etcd.ca", "EtcdCAConfig", None)
    old = reading.old("cluster.etcd") or {}
    member = reading.one("EtcdMemberConfig") or old
    subnet, advertised = member.pop("subnet", None), member.get("advertisedSubnets")
    return {key: value for key, value in member.items() if value} | {
        "ca": authority,
        "advertisedSubnets": advertised or (subnet and [subnet]) or None,
        "listenSubnets": member.get("listenSubnets") or advertised,
    }


def _manifests(reading: readings.Reading, cni_urls: list[str]) -> _Data:
    headers = reading.old("cluster.extraManifestHeaders") or {}
    urls = [(url, headers) for url in (reading.old("cluster.extraManifests") or []) + cni_urls]
    urls += [(each.get("url"), each.get("headers", {})) for each in reading.all("KubeExternalManifestConfig")]
    inline = [
        (each.get("name"), each.get("contents", "")) for each in reading.old("cluster.inlineManifests") or []
    ]
    inline += [(each["name"], each.get("manifest", "")) for each in reading.all("KubeInlineManifestConfig")]
    return {
        "url": {url: {"applied": True, "headers": sent} for url, sent in urls},
        "inline": {name: [text.strip() for other, text in inline if other == name] for name, _ in inline},
    }


def _api_server(reading: readings.Reading, endpoint: str) -> _Data:
    server = reading.old("cluster.apiServer") or {}
    server.pop("disablePodSecurityPolicy", None)  # Kubernetes has no such plugin since 1.25
    admission = {each.get("name"): each for each in server.pop("admissionControl", [])}
    audit, authorizers = server.pop("auditPolicy", None), server.pop("authorizationConfig", [])
    authorizers = [
        {"name": name, **each} for name, each in reading.by_name("KubeAuthorizerConfig").items()
    ] or authorizers
    server["apiPort"], names = (
        reading.old("cluster.controlPlane.localAPIServerPort"),
        server.pop("certSANs", []),
    )
    structured = (reading.one("KubeAuthenticationConfig") or {}).get("configuration", {})
    if (document := reading.one("KubeAPIServerConfig")) is not None:
        server, names = {"startupProbes": True} | document, document.get("certExtraSANs", [])
        server.pop("certExtraSANs", None)
        # With no `anonymous` section everyone is let in, and with an empty one nobody.
        anonymous = {"enabled": "anonymous" not in structured} | (structured.get("anonymous") or {})
        authentication = structured | {"anonymous": anonymous}
    else:
        authentication = _flag_authentication(server.get("extraArgs", {}))
        for index, (kind, name) in enumerate((("Node", "node"), ("RBAC", "rbac"))):
            if all(each.get("type") != kind for each in authorizers):
                authorizers.insert(index, {"name": name, "type": kind})
        if set(str(server.get("extraArgs", {}).get("authorization-mode")).split(",")) <= {"Node", "RBAC"}:
            del server["extraArgs"]["authorization-mode"]
    server["apiPort"] = server.get("apiPort") or 6443
    return {key: value for key, value in server.items() if value} | {
        # Talos puts the endpoint's host into the certificate by itself.
        "certSANs": dict.fromkeys({*names, literals.url(endpoint).host}, True),
        "admission": {
            name: each.get("configuration")
            for name, each in (reading.by_name("KubeAdmissionControlConfig") or admission).items()
        },
        "audit": (reading.one("KubeAuditPolicyConfig") or {}).get("configuration") or audit or _AUDIT,
        "authorizers": [readings.given(each) for each in authorizers],
        "authentication": {
            key: readings.given(value) if key == "jwt" else value
            for key, value in authentication.items()
            if key not in ("apiVersion", "kind")
        },
    }


def _flag_authentication(flags: _Data) -> _Data:
    """What kube-apiserver makes of its flags. Talos passes `anonymous-auth=false` unless told otherwise."""
    found: _Data = {"anonymous": {"enabled": str(flags.pop("anonymous-auth", "")).lower() == "true"}}
    if issuer := flags.pop("oidc-issuer-url", None):
        claim, prefix = flags.pop("oidc-username-claim", "sub"), flags.pop("oidc-username-prefix", "")
        prefix = "" if prefix == "-" else prefix or ("" if claim == "email" else f"{issuer}#")
        groups = {"claim": flags.pop("oidc-groups-claim", ""), "prefix": flags.pop("oidc-groups-prefix", "")}
        required = flags.pop("oidc-required-claim", [])
        pairs = [each.split("=", 1) for each in ([required] if isinstance(required, str) else required)]
        found["jwt"] = [
            {
                "issuer": {"url": issuer, "audiences": [flags.pop("oidc-client-id", "")]},
                "claimMappings": {
                    "username": {"claim": claim, "prefix": prefix},
                    "groups": groups if groups["claim"] else None,
                },
                "claimValidationRules": [
                    {"claim": pair[0].strip(), "requiredValue": pair[-1].strip()} for pair in pairs
                ],
            }
        ]
    return found
