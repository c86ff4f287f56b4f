"""The Kubernetes versions that a Talos release runs. Nodes check this from v1.11, and talosctl never."""

import re

from .. import errors
from . import config as configs
from . import contract as contracts
from .validation import fields

_KUBELET = ("KubeletConfig", "machine.kubelet")
_CONTROL_PLANE = (
    ("KubeAPIServerConfig", "cluster.apiServer"),
    ("KubeControllerManagerConfig", "cluster.controllerManager"),
    ("KubeSchedulerConfig", "cluster.scheduler"),
    ("KubeProxyConfig", ""),
)
_TAG = re.compile(r".*:v(\d{1,9})(?:\.(\d{1,9})(?:\.\d+(?:[-+][\w.+-]+)?)?)?(?:@.*)?", re.ASCII)


def kubernetes_problems(
    config: configs.Config, running: contracts.Contract | None = None
) -> list[errors.Problem]:
    """The images that a node of the `running` release, by default the config's own, does not support."""
    release = running or config.contract
    minors = release.kubernetes_minors
    findings = fields.Findings(config)
    for image in _images(findings):
        tag = _TAG.fullmatch(image.text)
        if tag and (int(tag[1]) != 1 or int(tag[2] or 0) not in minors):
            image.error(
                f"is not Kubernetes 1.{minors[0]} to 1.{minors[-1]}, the versions that Talos {release} runs",
                f"`kubernetesVersion` in Chart.yaml sets the tags; {release.default_kubernetes} would do",
            )
        elif not tag and release.nodes_check_kubernetes_version:
            image.error(
                f"has no version tag such as :{release.default_kubernetes}, and a node insists on one"
            )
    return findings.errors


def _images(findings: fields.Findings) -> list[fields.Field]:
    found = []
    for kind, section in (_KUBELET, *(_CONTROL_PLANE if findings.config.is_controlplane else ())):
        for component in (findings.document(kind), findings.legacy[section]):
            if component["image"] and component["enabled"].value is not False:
                found.append(component["image"])
    return found
