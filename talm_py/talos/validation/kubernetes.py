"""Rules for the Kubernetes and discovery documents."""

import re

from .. import literals, superseded
from . import fields, formats, pem, rules

rule = rules.rule
# By IP version: the default prefix length of one node's share of the pod subnet.
_NODE_MASKS = {4: 24, 6: 64}
_MAX_NODE_BITS, _MIN_HOST_BITS, _MAX_SERVICE_BITS = 16, 4, 20


@rule("KubeClusterConfig")
def _cluster(cluster: fields.Field) -> None:
    cluster["clusterName"].required()
    formats.endpoint(cluster["endpoint"])


@rule("DiscoveryIdentityConfig")
def _identity(identity: fields.Field) -> None:
    identity["clusterID"].required()
    formats.key_of_32_bytes(identity["clusterSecret"])


@rule("DiscoveryServiceConfig")
def _discovery_service(service: fields.Field) -> None:
    service["name"].required()
    formats.url(service["endpoint"], "https", "http", "grpc", host=True)


def _subnets(listed: fields.Field) -> list[tuple[fields.Field, literals.Network]]:
    listed.required()
    found: list[tuple[fields.Field, literals.Network]] = []
    for item in listed:
        if item.must_be("a subnet with no host bits set", literals.is_subnet):
            subnet = literals.prefix(item.text).network
            if any(other.version == subnet.version for _, other in found):
                item.error(f"is a second IPv{subnet.version} subnet: each family may have one")
            if subnet.prefixlen > (longest := subnet.max_prefixlen - _MIN_HOST_BITS):
                item.error(f"is too small: it must be /{longest} or larger")
            found.append((item, subnet))
    return found


@rule("KubeNetworkConfig")
def _network(network: fields.Field) -> None:
    pods, services = network["podSubnets"], network["serviceSubnets"]
    network["nodeCIDRMaskSizeIPv4"].between(0, 32)
    network["nodeCIDRMaskSizeIPv6"].between(0, 128)
    for item, subnet in _subnets(pods):
        mask = network[f"nodeCIDRMaskSizeIPv{subnet.version}"]
        if not 0 <= (mask.number or _NODE_MASKS[subnet.version]) - subnet.prefixlen <= _MAX_NODE_BITS:
            item.error(
                f"must have a prefix 0 to {_MAX_NODE_BITS} bits shorter than a node's share of it",
                f"{mask} sets that share, /{_NODE_MASKS[subnet.version]} by default",
                mask,
            )
    for item, subnet in _subnets(services):
        if subnet.prefixlen < (shortest := subnet.max_prefixlen - _MAX_SERVICE_BITS):
            item.error(f"is too large: it must be /{shortest} or smaller")
    if pods and services and len(list(pods)) != len(list(services)):
        services.error(f"must list as many subnets as {pods}", cause=pods)


@rule("KubeNodeConfig")
def _node(node: fields.Field) -> None:
    for subnet in node["nodeIP.validSubnets"]:
        formats.subnet_filter(subnet)
    formats.labels(node["labels"])
    formats.annotations(node["annotations"])
    formats.taints(node["taints"])


@rule("KubeletConfig")
def _kubelet(kubelet: fields.Field) -> None:
    kubelet["image"].required()
    formats.kubelet_settings(kubelet["config"])


@rule("KubeAPIServerConfig", "KubeControllerManagerConfig", "KubeSchedulerConfig", "KubeProxyConfig")
def _component(component: fields.Field) -> None:
    if component["enabled"].value is not False:
        component["image"].required()
        formats.pod_resources(component["resources"])


@rule("KubeAPIServerConfig")
def _api_server(server: fields.Field) -> None:
    for argument in server["extraArgs"]:
        if kind := superseded.kind_for_flag(str(argument.key)):
            argument.error("is not allowed", f"set it in a {kind} document")


@rule("KubeProxyConfig")
def _proxy(proxy: fields.Field) -> None:
    if proxy["enabled"].value is False:
        return
    mode = proxy["mode"]
    if mode.one_of(("", "nftables", "iptables", "ipvs")) and mode.text not in ("", "nftables"):
        mode.warn("is not the recommended one", "use nftables")
    if proxy["extraArgs"]:
        proxy["extraArgs"].warn("may be ignored, as kube-proxy reads a config file", "set it under `config`")


@rule("KubeAPIServerCAConfig", "KubeAggregatorCAConfig")
def _authority(document: fields.Field) -> None:
    if document["issuingCA"].present:
        pem.authority(document["issuingCA"])
    for accepted in document["acceptedCAs"]:
        pem.certificates(accepted)


@rule("KubeAggregatorCAConfig")
def _aggregator(document: fields.Field) -> None:
    if not document["issuingCA"].present:
        document["issuingCA"].required()


@rule("KubeServiceAccountConfig")
def _service_account(account: fields.Field) -> None:
    pem.private_key(account["issuer.privateKey"])
    account["issuer.issuerURL"].required()


@rule("KubeEtcdEncryptionConfig")
def _etcd_encryption(encryption: fields.Field) -> None:
    encryption["config"].required()


@rule("KubeAdmissionControlConfig")
def _admission(plugin: fields.Field) -> None:
    plugin["name"].required()


@rule("KubeAuthorizerConfig")
def _authorizer(authorizer: fields.Field) -> None:
    authorizer["name"].required()
    authorizer["type"].one_of(formats.AUTHORIZERS)
    if authorizer["type"].text == "Webhook":
        authorizer["webhook"].required()
    elif authorizer["webhook"]:
        authorizer["webhook"].warn("has no use unless `type` is Webhook")


@rule("KubeInlineManifestConfig", "KubeExternalManifestConfig", "KubeStaticPodConfig")
def _object_name(document: fields.Field) -> None:
    document["name"].must_be("a DNS name in lower case", formats.is_subdomain)


@rule("KubeExternalManifestConfig")
def _external_manifest(manifest: fields.Field) -> None:
    formats.url(manifest["url"], "https", "http")


@rule("KubeStaticPodConfig")
def _static_pod(document: fields.Field) -> None:
    document["pod"].required()


@rule("KubeFlannelCNIConfig")
def _flannel(flannel: fields.Field) -> None:
    flannel["backendType"].required()
    formats.pod_resources(flannel["resources"])


@rule("KubePrismConfig")
def _kube_prism(prism: fields.Field) -> None:
    prism["port"].between(1, 65535)


@rule("KubeTalosAPIAccessConfig")
def _api_access(access: fields.Field) -> None:
    formats.roles(access["allowedRoles"])


@rule("KubeCredentialProviderConfig")
def _credential_files(provider: fields.Field) -> None:
    names = [file["name"] for file in provider["configFiles"]]
    if names:
        provider["configuration"].required()
    for name in names:
        name.must_be("a file name with no dot first", re.compile(r"[^./\\][^/\\]*").fullmatch)
    fields.unique(names, "name")
