"""Rules for `cluster` in v1alpha1."""

import re

from .. import literals
from . import fields, formats, legacy_machine

section = legacy_machine.section
_DNS_NAME = re.compile(r"\w[\w-]{0,62}(\.\w[\w-]{0,62})*[._]?", re.ASCII)


@section("cluster", before="v1.14")
def _endpoint_required(cluster: fields.Field) -> None:
    if not cluster["controlPlane"].present:
        cluster["controlPlane.endpoint"].required()


@section("cluster.controlPlane")
def _endpoint(control_plane: fields.Field) -> None:
    if control_plane["endpoint"].required():
        formats.endpoint(control_plane["endpoint"])


@section("cluster.network.dnsDomain")
def _domain(domain: fields.Field) -> None:
    if domain:
        domain.must_be(
            "a DNS name", lambda text: len(text.replace(".", "")) <= 255 and _DNS_NAME.fullmatch(text)
        )


@section("cluster.network.cni")
def _cni(cni: fields.Field) -> None:
    name, urls = cni["name"], cni["urls"]
    if not cni.findings.config.is_controlplane or not name.one_of(("flannel", "custom", "none")):
        return
    if name.text == "custom":
        if not urls:
            urls.warn("is empty, so no CNI is installed", "list its manifests, or write `name: none`")
        for url in urls:
            formats.endpoint(url)
    elif urls:
        urls.error(f"needs {name} to be custom")
    for setting in cni["flannel"]:
        if setting and name.text != "flannel":
            setting.error(f"needs {name} to be flannel")


@section("cluster.externalCloudProvider")
def _cloud_provider(provider: fields.Field) -> None:
    if provider["manifests"] and not provider["enabled"]:
        provider["manifests"].error(f"needs {provider['enabled']} to be true")
    for url in provider["manifests"]:
        formats.endpoint(url)


@section("cluster.etcd", since="v1.6")
def _etcd_role(etcd: fields.Field) -> None:
    if not etcd.findings.config.is_controlplane:
        legacy_machine.refuse_on_worker(etcd, "move it to a patch that only control plane nodes get")


@section("cluster.etcd")
def _etcd(etcd: fields.Field) -> None:
    config = etcd.findings.config
    if not etcd["ca"].present and (config.is_controlplane or not config.contract.etcd_only_on_control_planes):
        etcd["ca"].required()
    etcd["subnet"].excludes(etcd["advertisedSubnets"], "keep `advertisedSubnets`")
    for subnet in (*filter(None, [etcd["subnet"]]), *etcd["advertisedSubnets"], *etcd["listenSubnets"]):
        formats.subnet_filter(subnet)


@section("cluster.ca.key", since="v1.7")
def _authority_key(key: fields.Field) -> None:
    if key and not key.findings.config.is_controlplane:
        legacy_machine.refuse_on_worker(key)


@section("cluster.inlineManifests")
def _inline_manifests(manifests: fields.Field) -> None:
    names = [manifest["name"] for manifest in manifests]
    fields.unique(names, "name")
    for name in names:
        if not name.text.strip():
            name.error("is required")


def uses_discovery_service(discovery: fields.Field) -> bool:
    """Tell whether `cluster.discovery` turns the discovery service on."""
    return bool(discovery["enabled"]) and not discovery["registries.service.disabled"]


def _is_origin(text: str) -> bool:
    url = literals.url(text.replace("#", "%23"))  # Go reads this one as a request, which has no fragment
    opaque = bool(url.scheme) and not url.path.startswith("/")
    return opaque or url.path == "/" or (bool(url.scheme) and not url.path)


@section("cluster.discovery")
def _discovery(discovery: fields.Field) -> None:
    if uses_discovery_service(discovery):
        if endpoint := discovery["registries.service.endpoint"]:
            endpoint.must_be("a URL with no path", _is_origin)
        needs_identity(discovery["enabled"])


def needs_identity(switch: fields.Field) -> None:
    """Require the cluster's ID and secret, which the feature `switch` needs."""
    for key in ("cluster.id", "cluster.secret"):
        if not (part := switch.findings.legacy[key]):
            part.error(f"is required for {switch}", cause=switch)


@section("cluster.discovery", before="v1.5")
def _discovery_over_tls(discovery: fields.Field) -> None:
    if uses_discovery_service(discovery) and (endpoint := discovery["registries.service.endpoint"]):
        endpoint.must_be("an https URL", lambda text: literals.url(text).scheme == "https")


@section("cluster.apiServer")
def _authorizers(server: fields.Field) -> None:
    authorizers = server["authorizationConfig"]
    for authorizer in authorizers:
        authorizer["name"].required()
        authorizer["type"].one_of(formats.AUTHORIZERS)
    for argument in server["extraArgs"] if authorizers.present else ():
        if argument.key == "authorization-mode" or str(argument.key).startswith("authorization-webhook-"):
            argument.clash(authorizers, "describe the authorizers in `authorizationConfig` alone")


for _component in ("apiServer", "controllerManager", "scheduler"):
    section(f"cluster.{_component}.resources")(formats.pod_resources)
