"""Rules that span documents."""

from .. import superseded
from . import fields, legacy_cluster, legacy_machine, network, rules

rule = rules.rule
WHOLE = rules.WHOLE_CONFIG
_CLASH_HINTS = {
    "machine.network.hostname": 'set `hostname` and `auto: "off"` in the HostnameConfig document instead',
}


def host_dns(findings: fields.Findings) -> fields.Field:
    """Return the host DNS settings that count: the document's, unless only v1alpha1 has any use for them."""
    document, legacy = (
        findings.document("ResolverConfig")["hostDNS"],
        findings.legacy["machine.features.hostDNS"],
    )
    in_document = document["enabled"] or (
        findings.config.contract.kubernetes_documents and not legacy.present
    )
    return document if in_document else legacy


@rule(WHOLE)
def _superseded(legacy: fields.Field) -> None:
    clashes = superseded.clashes(legacy.findings.config)
    legacy.findings.errors += [clash.problem(_CLASH_HINTS.get(clash.path)) for clash in clashes]


@rule(WHOLE, since="v1.7", mode="container")
def _container_dns(legacy: fields.Field) -> None:
    if legacy.present or legacy.findings.config.contract.kubernetes_documents:
        dns = host_dns(legacy.findings)
        for key in ("enabled", "forwardKubeDNSToHost"):
            if not dns[key]:
                dns[key].error("must be true in container mode")


@rule(WHOLE, since="v1.14")
def _encrypted_dns(legacy: fields.Field) -> None:
    for server in legacy.findings.document("ResolverConfig")["nameservers"]:
        if network.is_encrypted(server) and not (enabled := host_dns(legacy.findings)["enabled"]):
            server["protocol"].error(f"needs {enabled} to be true")


@rule(WHOLE, since="v1.14")
def _discovery(legacy: fields.Field) -> None:
    findings = legacy.findings
    services = findings.documents("DiscoveryServiceConfig")
    if services and (legacy["cluster.id"] or legacy["cluster.secret"]):
        legacy_cluster.needs_identity(services[0])
    elif services and not findings.document("DiscoveryIdentityConfig").present:
        services[0].error("needs a DiscoveryIdentityConfig document")
    kubespan = findings.document("KubeSpanConfig")
    enabled = (kubespan if kubespan.present else legacy["machine.network.kubespan"])["enabled"]
    if enabled and not services and not legacy_cluster.uses_discovery_service(legacy["cluster.discovery"]):
        enabled.error("needs a discovery service", "keep a DiscoveryServiceConfig document")


def _runs_kubernetes(legacy: fields.Field) -> bool:
    document = legacy.findings.document("KubeAPIServerCAConfig")
    return any(each.present for each in (document, legacy["cluster.ca"], legacy["cluster.acceptedCAs"]))


@rule(WHOLE, since="v1.14")
def _cluster_endpoint(legacy: fields.Field) -> None:
    cluster = legacy.findings.document("KubeClusterConfig")
    if cluster.present or legacy["cluster.controlPlane"].present:
        return
    if legacy["cluster.ca"].present:
        legacy["cluster.controlPlane.endpoint"].required()
    elif _runs_kubernetes(legacy):
        cluster.error("is required on a node that runs Kubernetes", "it has the cluster's name and endpoint")


@rule(WHOLE, since="v1.14")
def _service_account_issuer(legacy: fields.Field) -> None:
    """v1.14.0 takes this, and machined then crashes in a loop as it looks for the issuer."""
    account, endpoint = legacy["cluster.serviceAccount"], legacy["cluster.controlPlane.endpoint"]
    moved = not endpoint.present and legacy.findings.document("KubeClusterConfig").present
    if account.present and moved and legacy.findings.config.is_controlplane:
        hint = (
            "move the service account's key into a KubeServiceAccountConfig too; `talm-py migrate` does that"
        )
        account.error(f"takes its issuer from {endpoint}, which is gone, so machined would crash", hint)


@rule(WHOLE, since="v1.14")
def _role(legacy: fields.Field) -> None:
    findings = legacy.findings
    config = findings.config
    if not config.is_controlplane:
        for document in config.documents:
            if (kind := config.schema.kinds.get(document.kind)) and kind.controlplane_only:
                hint = "move it to a patch that only control plane nodes get"
                legacy_machine.refuse_on_worker(findings.root(document), hint)
        return
    keys = (legacy["cluster.secretboxEncryptionSecret"], legacy["cluster.aescbcEncryptionSecret"])
    encryption = findings.document("KubeEtcdEncryptionConfig")
    if _runs_kubernetes(legacy) and not any(keys) and not encryption.present:
        encryption.error("is required on a control plane node", cause=legacy["machine.type"])
