"""Checks of one value that several kinds share."""

import functools
import re
from typing import Any

from ... import errors
from ...yamltree import reader
from .. import cel, literals
from . import fields

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_HOST_AND_PORT = re.compile(r"(?:\[([^\[\]]*)\]|([^:\[\]]*)):[^:\[\]]*")
_NAME_RULE = "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_OWNED_ANNOTATIONS = [f"talos.dev/owned-{what}" for what in ("labels", "annotations", "taints")]
_ANNOTATION_BYTES = 256 * 1024
_ROLES_SINCE = {
    "os:admin": "v1.3",
    "os:operator": "v1.4",
    "os:reader": "v1.3",
    "os:etcd:backup": "v1.3",
    "os:image:verifier": "v1.13",
    "os:meta:writer": "v1.13",
    "os:impersonator": "v1.3",
}
_KUBELET_SETTINGS_OF_TALOS = frozenset(
    {"apiVersion", "kind", "authentication", "authorization", "cgroupRoot", "kubeletCgroups"}
    | {"systemCgroups", "port", "protectKernelDefaults", "resolvConf", "rotateCertificates"}
    | {"staticPodPath", "seccompDefault"}
)
AUTHORIZERS = ("Node", "RBAC", "Webhook")
KUBESPAN_MIN_MTU = 1280


def is_address(text: str) -> bool:
    """Tell whether a text is an IP address with no zone."""
    try:
        return "%" not in text and bool(literals.address(text))
    except ValueError:
        return False


def is_cidr(text: str) -> bool:
    """Tell whether a text is a subnet in v1alpha1's looser form, whose prefix length may have leading zeros."""
    address, _, length = text.partition("/")
    bits = 128 if ":" in address else 32
    return is_address(address) and bool(re.fullmatch("0*[0-9]{1,3}", length)) and int(length[-3:]) <= bits


def is_subdomain(text: str) -> bool:
    """Tell whether a text is a DNS subdomain, as Kubernetes defines one."""
    return len(text) <= 253 and bool(_SUBDOMAIN.fullmatch(text))


def is_qualified_name(text: str) -> bool:
    """Tell whether a text can be the key of a Kubernetes label."""
    domain, slash, name = text.rpartition("/")
    return bool(_NAME.fullmatch(name)) and (not slash or is_subdomain(domain))


def host_of(text: str) -> str:
    """Return the host of `host:port`. Go checks the punctuation and neither part."""
    match = _HOST_AND_PORT.fullmatch(text)
    if not match:
        raise ValueError
    return match[1] or match[2] or ""


def address(field: fields.Field) -> None:
    """Require an IP address."""
    field.must_be("an IP address", is_address)


def cidr(field: fields.Field) -> None:
    """Require a subnet."""
    field.must_be("a subnet such as 192.0.2.0/24", is_cidr)


def subnet_filter(field: fields.Field) -> None:
    """Require an address or a subnet, with or without a `!` before it."""

    def parse(text: str) -> object:
        text = text.removeprefix("!")
        return literals.prefix(text) if "/" in text else literals.address(text)

    field.must_be("an address or a subnet, with `!` before one to leave out", parse)


@functools.lru_cache(maxsize=256)
def _is_endpoint(text: str) -> bool:
    url = literals.url(text)
    if url.host.count(":") > 1 and "[" not in text:
        return False
    return bool(url.host) and (not url.port or 1 <= literals.port(url.port) <= 65535)


def endpoint(field: fields.Field) -> None:
    """Require a URL with a host."""
    field.must_be("a URL with a host, such as https://192.0.2.10:6443", _is_endpoint)


def url(field: fields.Field, *schemes: str, host: bool = False) -> literals.URL | None:
    """Require a URL with one of these schemes, and return it parsed."""
    if not field.required():
        return None
    parsed = literals.url(field.text)
    if parsed.scheme not in schemes:
        field.error("must start with " + " or ".join(f"{scheme}://" for scheme in schemes))
    elif host and not parsed.host:
        field.error("needs a host")
    return parsed


def key_of_32_bytes(field: fields.Field) -> None:
    """Require 32 bytes in base64."""
    field.must_be("32 bytes in base64", lambda text: len(literals.binary(text)) == 32)


def expression(field: fields.Field, scope: cel.Scope, *, required: bool = True) -> None:
    """Require CEL that compiles in a scope."""
    if required:
        field.required()
    if field and (fault := cel.check(field.text, scope, field.findings.config.contract)):
        field.error(fault.complaint, fault.hint)


def _keys(mapping: fields.Field) -> None:
    for entry in mapping:
        if not is_qualified_name(str(entry.key)):
            entry.error("is not a valid Kubernetes key", f"a key is an optional `domain/`, then {_NAME_RULE}")


def labels(mapping: fields.Field) -> None:
    """Check the keys and values of Kubernetes labels."""
    _keys(mapping)
    for label in mapping:
        if label.text and not _NAME.fullmatch(label.text):
            label.error("has a value that Kubernetes does not take", f"a value is {_NAME_RULE}")


def annotations(mapping: fields.Field) -> None:
    """Check the keys and the total size of Kubernetes annotations."""
    _keys(mapping)
    for annotation in mapping:
        if annotation.key in _OWNED_ANNOTATIONS:
            annotation.error("is reserved for Talos")
    if sum(len(f"{entry.key}{entry.text}".encode()) for entry in mapping) > _ANNOTATION_BYTES:
        mapping.error("is larger than 256 KiB")


def taints(mapping: fields.Field) -> None:
    """Check the keys, values and effects of node taints."""
    _keys(mapping)
    for taint in mapping:
        value, _, effect = taint.text.rpartition(":")
        if effect not in _EFFECTS or (value and not _NAME.fullmatch(value)):
            taint.error("must be `Effect` or `value:Effect`", f"the effects are {', '.join(_EFFECTS)}")


def roles(listed: fields.Field) -> None:
    """Require Talos API roles that the release has."""
    contract = listed.findings.config.contract
    for role in listed:
        role.one_of([name for name, since in _ROLES_SINCE.items() if contract.at_least(since)])


def kubelet_settings(mapping: fields.Field) -> None:
    """Refuse the kubelet settings that Talos sets itself."""
    for setting in mapping:
        if setting.key in _KUBELET_SETTINGS_OF_TALOS:
            setting.error("is set by Talos and cannot be overridden")


def pod_resources(resources: fields.Field) -> None:
    """Refuse requests and limits other than cpu and memory."""
    if resources:
        for resource in (*resources["requests"], *resources["limits"]):
            if resource.key not in ("cpu", "memory"):
                resource.error("is not supported: Talos takes only cpu and memory")


def encryption_keys(keys: fields.Field) -> None:
    """Check the keys of an encrypted volume: each has a source, and a slot of its own."""
    keys.required()
    fields.unique([key["slot"] for key in keys], "slot", lambda slot: slot.number)
    for key in keys:
        if not any(key[source].present for source in ("static", "nodeID", "kms", "tpm")):
            key.error("needs one of static, nodeID, kms and tpm", "write an empty one as `nodeID: {}`")
        for register in key["tpm.options.pcrs"]:
            register.between(0, 23)


def plain_name(field: fields.Field) -> bool:
    """Require the name of a virtual machine, or of something that one refers to."""
    return field.must_be("1 to 63 letters, digits and hyphens", re.compile("[A-Za-z0-9-]{1,63}").fullmatch)


def millicores(field: fields.Field) -> None:
    """Require an amount of CPU time."""
    field.must_be("millicores above zero, such as 1500m", re.compile("0*[1-9][0-9]{0,18}m").fullmatch)


def number_list(field: fields.Field) -> set[int]:
    """Require Linux's list of CPUs or NUMA nodes, and return its numbers; none if it is malformed."""
    numbers: set[int] = set()
    for part in field.text.split(","):
        span = re.fullmatch("([0-9]{1,5})(?:-([0-9]{1,5}))?", part)
        listed = range(int(span[1]), int(span[2] or span[1]) + 1) if span else None
        if not listed:
            field.error("must be a list of numbers such as 0-3,8")
            return set()
        numbers.update(listed)
    return numbers


def yaml_mapping(field: fields.Field) -> dict[str, Any] | None:
    """Require a text that holds a YAML mapping, and return that."""
    try:
        data = reader.load_data(field.text, "")
    except errors.TalmError:
        data = None
    if isinstance(data, dict):
        return data
    field.error("must hold a YAML mapping")
    return None
