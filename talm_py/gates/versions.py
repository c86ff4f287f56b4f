"""Steps between versions of Talos and of Kubernetes."""

import re

import semver

from .. import errors
from ..talos import config as configs
from ..talos import contract as contracts

_COMPONENTS = (
    ("the kubelet", "KubeletConfig", ("machine", "kubelet")),
    ("kube-apiserver", "KubeAPIServerConfig", ("cluster", "apiServer")),
    ("kube-controller-manager", "KubeControllerManagerConfig", ("cluster", "controllerManager")),
    ("kube-scheduler", "KubeSchedulerConfig", ("cluster", "scheduler")),
)
_TAG = re.compile(r":v(\d{1,4})\.(\d{1,4})\.(\d{1,4})[^:@/]*(?:@.*)?$")
_Version = tuple[int, ...]


def kubernetes_step(
    running: configs.Config, new: configs.Config, release: contracts.Contract
) -> list[errors.Problem]:
    before, after = _kubernetes(running, release), _kubernetes(new, release)
    steps: dict[tuple[_Version, _Version], list[str]] = {}
    for name, old in before.items():
        steps.setdefault((old, after.get(name, old)), []).append(name)
    problems = []
    for (old, wanted), names in steps.items():
        step = f"from {_spelled(old)} to {_spelled(wanted)} ({', '.join(names)})"
        if wanted < old:
            hint = (
                f"set templateOptions.kubernetesVersion in Chart.yaml to {_spelled(old)}, which the node runs"
            )
            problems.append(errors.Problem(f"the config would downgrade Kubernetes {step}", hint=hint))
        elif wanted[:2] > (old[0], old[1] + 1):
            hint = f"go to v{old[0]}.{old[1] + 1} first, with `talm-py upgrade-k8s`"
            problems.append(
                errors.Problem(f"the config skips a minor version of Kubernetes, {step}", hint=hint)
            )
    return problems


def _kubernetes(config: configs.Config, release: contracts.Contract) -> dict[str, _Version]:
    """With no image, a component runs the default of the node's release."""
    found = {}
    for name, kind, path in _COMPONENTS if config.is_controlplane else _COMPONENTS[:1]:
        image = config.body(kind).text("image") or config.legacy.text(*path, "image")
        if tag := _TAG.search(image or f":{release.default_kubernetes}"):
            found[name] = tuple(map(int, tag.groups()))
    return found


def _spelled(version: _Version) -> str:
    return "v" + ".".join(map(str, version))


def talos_step(running: str, wanted: str, pin: contracts.Contract) -> list[errors.Problem]:
    old, new = contracts.parse(running), contracts.parse(wanted)
    if abs(new.minor - old.minor) > 1:
        between = contracts.Contract(old.minor + (1 if new > old else -1)).latest_release
        message = f"going from {running} to {wanted} skips a minor release of Talos"
        return [errors.Problem(message, hint=f"go to {between} first")]
    if new < old and pin.pinned and new < pin:
        message = (
            f"{wanted} is older than the project's pin, {pin}, so it may not boot with the node's config"
        )
        return [errors.Problem(message, hint=f"pin {new} and apply that first")]
    return []


def going_back(running: str, wanted: str) -> list[errors.Problem]:
    """A project's image can lag behind its nodes, and then nobody asked for a downgrade."""
    old, new = (
        semver.Version.parse(each.removeprefix("v"), optional_minor_and_patch=True)
        for each in (running, wanted)
    )
    message = f"the project's image is {wanted}, which is older than the node's {running}"
    hint = "set `schematic.version` or `image` to a newer release; to go back on purpose, pass --image"
    return [errors.Problem(message, hint=hint)] if new < old else []
