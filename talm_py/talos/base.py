"""The config that `talosctl gen config` makes, without install disk, image or comments."""

from typing import Any, NamedTuple

from ..yamltree import nodes
from . import bundle as bundles
from . import config as configs
from . import contract as contracts
from . import literals
from . import schema as schemas

SOURCE = nodes.Source("(generated base)", "base")
LOAD_BALANCER_EXCLUSION = "node.kubernetes.io/exclude-from-external-load-balancers"
CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
# What the base holds in documents that the chart replaces, and that nobody means to lose.
KEPT = {("ResolverConfig", ""): ("hostDNS",), ("VolumeConfig", "EPHEMERAL"): ("mount", "secure")}
# What it takes from the secrets, the role and the name, and no scoped patch may change.
RESERVED = {
    schemas.LEGACY: (
        "machine.type machine.token machine.ca cluster.id cluster.secret cluster.clusterName cluster.token cluster.ca "
        "cluster.aggregatorCA cluster.serviceAccount cluster.etcd.ca cluster.secretboxEncryptionSecret "
        "cluster.aescbcEncryptionSecret"
    ),
    "DiscoveryIdentityConfig": "clusterID clusterSecret",
    "EtcdCAConfig": "issuingCA",
    "KubeClusterConfig": "clusterName",
    "KubeAPIServerCAConfig": "issuingCA",
    "KubeAggregatorCAConfig": "issuingCA",
    "KubeServiceAccountConfig": "issuer.privateKey",
}
_NETWORK = {"dnsDomain": "cluster.local", "podSubnets": ["10.244.0.0/16"], "serviceSubnets": ["10.96.0.0/12"]}
_KUBE_PRISM_PORT = 7445
_AUDIT_POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
_POD_SECURITY = {
    "apiVersion": "pod-security.admission.config.k8s.io/v1alpha1",
    "defaults": {
        "audit": "restricted",
        "audit-version": "latest",
        "enforce": "baseline",
        "enforce-version": "latest",
        "warn": "restricted",
        "warn-version": "latest",
    },
    "exemptions": {"namespaces": ["kube-system"], "runtimeClasses": [], "usernames": []},
    "kind": "PodSecurityConfiguration",
}

_Data = dict[str, Any]


class Inputs(NamedTuple):
    """What a base is made from. An empty `kubernetes_version` leaves the images out."""

    secrets: bundles.Bundle
    role: str
    cluster_name: str
    endpoint: str
    kubernetes_version: str

    @property
    def controlplane(self) -> bool:
        return self.role != "worker"

    def image(self, component: str) -> _Data:
        """Return a Kubernetes component's `image` entry, or no entry."""
        registry = "ghcr.io/siderolabs" if component == "kubelet" else "registry.k8s.io"
        version = self.kubernetes_version.removeprefix("v")
        return {"image": f"{registry}/{component}:v{version}"} if version else {}

    def key_pair(self, name: str) -> _Data:
        """Return a CA as v1alpha1 writes it, in base64. A worker gets no key."""
        key = self.secrets.get(f"certs.{name}.key") if self.controlplane else ""
        return {"crt": self.secrets.get(f"certs.{name}.crt"), "key": key}

    def pem_pair(self, name: str) -> _Data:
        """Return a CA as a document writes it, in PEM."""
        return {"cert": self.secrets.pem(f"certs.{name}.crt"), "key": self.secrets.pem(f"certs.{name}.key")}


def is_merged(kind: str) -> bool:
    """Tell whether a chart's document merges into the generated one of its kind, instead of replacing it."""
    return kind == schemas.LEGACY or (kind.startswith(("Kube", "Etcd")) and not kind.startswith("KubeSpan"))


def generate(inputs: Inputs, schema: schemas.Schema) -> configs.Config:
    """Make the base config for the schema's release."""
    contract = schema.contract
    machine: _Data = {
        "type": inputs.role,
        "token": inputs.secrets.get("trustdinfo.token"),
        "ca": inputs.key_pair("os"),
        "certSANs": [],
        "features": {"diskQuotaSupport": True} if contract.disk_quota else {},
    }
    cluster: _Data = {"token": inputs.secrets.get("secrets.bootstraptoken")}
    if inputs.controlplane and not contract.etcd_documents:
        cluster["etcd"] = {"ca": inputs.key_pair("etcd")}
    if not inputs.controlplane and contract.workers_check_trustd_key_usage:
        machine["features"]["trustdCheckExtKeyUsage"] = True
    if contract.kubernetes_documents:
        typed = _node_documents(inputs, contract)
        typed += _control_plane_documents(inputs, contract) if inputs.controlplane else []
    else:
        _fill_machine(machine, inputs, contract)
        _fill_cluster(cluster, inputs, contract)
        typed = [_document("HostnameConfig", auto="stable")] if contract.network_documents else []
    legacy = {"version": "v1alpha1", "debug": False, "persist": True, "machine": machine, "cluster": cluster}
    roots = [nodes.build(data, SOURCE) for data in [legacy, *typed]]
    return configs.from_nodes(roots, SOURCE.file, schema).normalised()


def _fill_machine(machine: _Data, inputs: Inputs, contract: contracts.Contract) -> None:
    machine["kubelet"] = inputs.image("kubelet") | {
        "defaultRuntimeSeccompProfileEnabled": True,
        "disableManifestsDirectory": True,
    }
    machine["install"] = {"wipe": False} | ({"grubUseUKICmdline": True} if contract.uki_command_line else {})
    if contract.empty_network_section:
        machine["network"] = {}
    if inputs.controlplane and contract.load_balancer_exclusion:
        machine["nodeLabels"] = {LOAD_BALANCER_EXCLUSION: ""}
    features = machine["features"]
    if contract.explicit_security_features:
        features |= {"rbac": True, "stableHostname": True, "apidCheckExtKeyUsage": True}
    if contract.kube_prism:
        features["kubePrism"] = {"enabled": True, "port": _KUBE_PRISM_PORT}
    if contract.host_dns:
        features["hostDNS"] = {"enabled": True}
    if contract.forwards_kube_dns:
        features["hostDNS"]["forwardKubeDNSToHost"] = True


def _fill_cluster(cluster: _Data, inputs: Inputs, contract: contracts.Contract) -> None:
    secrets = inputs.secrets
    cluster |= {
        "id": secrets.get("cluster.id"),
        "secret": secrets.get("cluster.secret"),
        "controlPlane": {"endpoint": inputs.endpoint},
        "network": _NETWORK,
        "ca": inputs.key_pair("k8s"),
        "discovery": {"enabled": True, "registries": {"kubernetes": {"disabled": True}, "service": {}}},
    }
    if inputs.controlplane or contract.workers_know_cluster_name:
        cluster["clusterName"] = inputs.cluster_name
    if not inputs.controlplane:
        return
    api_server = inputs.image("kube-apiserver") | {
        "admissionControl": [{"name": "PodSecurity", "configuration": _POD_SECURITY}],
        "auditPolicy": _AUDIT_POLICY,
    }
    if contract.endpoint_in_sans:
        api_server["certSANs"] = [literals.url(inputs.endpoint).host]
    if contract.explicit_security_features:
        api_server["disablePodSecurityPolicy"] = True
    cluster |= {
        # talosctl leaves an AES-CBC key out, which makes an old cluster's Secrets unreadable.
        "aescbcEncryptionSecret": secrets.get("secrets.aescbcencryptionsecret"),
        "secretboxEncryptionSecret": secrets.get("secrets.secretboxencryptionsecret"),
        "aggregatorCA": inputs.key_pair("k8saggregator"),
        "serviceAccount": {"key": secrets.get("certs.k8sserviceaccount.key")},
        "apiServer": api_server,
        "controllerManager": inputs.image("kube-controller-manager"),
        "proxy": inputs.image("kube-proxy"),
        "scheduler": inputs.image("kube-scheduler"),
    }


def _document(kind: str, **fields: Any) -> _Data:
    return {"apiVersion": "v1alpha1", "kind": kind, **fields}


def _node_documents(inputs: Inputs, contract: contracts.Contract) -> list[_Data]:
    secrets = inputs.secrets
    role: _Data = {}
    authority: _Data = {"acceptedCAs": [secrets.pem("certs.k8s.crt")]}
    if inputs.controlplane:
        role["labels"] = {CONTROL_PLANE_ROLE: "", LOAD_BALANCER_EXCLUSION: ""}
        role["taints"] = {CONTROL_PLANE_ROLE: "NoSchedule"}
        authority = {"issuingCA": inputs.pem_pair("k8s")}
    identity = {"clusterID": secrets.get("cluster.id"), "clusterSecret": secrets.get("cluster.secret")}
    smart = _document("DiskSMARTConfig", interval="30m")
    reserved = {"memory": "512Mi" if inputs.controlplane else "384Mi"}
    readiness = {"readinessCheck": True} if contract.kube_prism_checks_readiness else {}
    return [
        _document("DiscoveryServiceConfig", name="default", endpoint="https://discovery.talos.dev/"),
        _document("DiscoveryIdentityConfig", **identity),
        _document("ResolverConfig", hostDNS={"enabled": True, "forwardKubeDNSToHost": True}),
        _document("VolumeConfig", name="EPHEMERAL", mount={"secure": True}),
        _document("FilesystemTrimConfig", interval="168h"),
        *([smart] if contract.monitors_disk_health else []),
        _document("SecurityProfileConfig", workloadIsolation=True),
        *([_document("WorkloadResourceConfig", reserved=reserved)] if contract.reserves_host_memory else []),
        _document("HostnameConfig", auto="stable"),
        _document("KubeClusterConfig", clusterName=inputs.cluster_name, endpoint=inputs.endpoint),
        _document("KubeNodeConfig", nodeIP={}, **role),
        _document(
            "KubeletConfig", **inputs.image("kubelet"), config={}, defaultRuntimeSeccompProfileEnabled=True
        ),
        _document("KubeNetworkConfig", **_NETWORK),
        _document("KubeAPIServerCAConfig", **authority),
        _document("KubePrismConfig", port=_KUBE_PRISM_PORT, **readiness),
    ]


def _control_plane_documents(inputs: Inputs, contract: contracts.Contract) -> list[_Data]:
    probes = [{"path": path} for path in ("/livez", "/readyz", "/healthz")]
    authentication = {"anonymous": {"conditions": probes, "enabled": True}, "jwt": []}
    encryption = {
        "resources": [{"providers": _encryption_providers(inputs.secrets), "resources": ["secrets"]}]
    }
    issuer = {"privateKey": inputs.secrets.pem("certs.k8sserviceaccount.key"), "issuerURL": inputs.endpoint}
    etcd = [_document("EtcdCAConfig", issuingCA=inputs.pem_pair("etcd")), _document("EtcdMemberConfig")]
    return [
        _document("KubeAggregatorCAConfig", issuingCA=inputs.pem_pair("k8saggregator")),
        _document("KubeAdmissionControlConfig", name="PodSecurity", configuration=_POD_SECURITY),
        _document("KubeAuditPolicyConfig", configuration=_AUDIT_POLICY),
        _document("KubeAuthenticationConfig", configuration=authentication),
        _document("KubeAuthorizerConfig", name="node", type="Node"),
        _document("KubeAuthorizerConfig", name="rbac", type="RBAC"),
        _document("KubeEtcdEncryptionConfig", config=encryption),
        _document("KubeServiceAccountConfig", issuer=issuer),
        _document("KubeAPIServerConfig", **inputs.image("kube-apiserver")),
        _document("KubeControllerManagerConfig", **inputs.image("kube-controller-manager")),
        _document("KubeSchedulerConfig", **inputs.image("kube-scheduler"), config={}),
        _document("KubeProxyConfig", **inputs.image("kube-proxy"), config={}),
        _document("KubeFlannelCNIConfig", backendType="vxlan", backendPort=4789),
        _document("KubeCoreDNSConfig", enabled=True),
        *(etcd if contract.etcd_documents else []),
    ]


def _encryption_providers(secrets: bundles.Bundle) -> list[_Data]:
    """etcd stores each provider's and key's name with the data, so they must stay the legacy ones."""
    keys = {"secretbox": "key2", "aescbc": "key1"}
    return [
        {provider: {"keys": [{"name": name, "secret": secret}]}}
        for provider, name in keys.items()
        if (secret := secrets.get(f"secrets.{provider}encryptionsecret"))
    ]
