"""What the user should know of a cluster that was upgraded after its configs were written.

An upgrade of Talos changes no config, so the shape, the installer and the images stay those of the first day.
"""

from collections.abc import Iterator, Sequence

from ... import errors
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import superseded, versions
from . import release, sources

_Given = Sequence[tuple[sources.Source, configs.Config]]
# The repositories that `kubernetesVersion` tags.
_IMAGES = {
    "machine.kubelet.image": "ghcr.io/siderolabs/kubelet",
    "cluster.apiServer.image": "registry.k8s.io/kube-apiserver",
    "cluster.controllerManager.image": "registry.k8s.io/kube-controller-manager",
    "cluster.scheduler.image": "registry.k8s.io/kube-scheduler",
    "cluster.proxy.image": "registry.k8s.io/kube-proxy",
}


def list_notes(given: _Given, pin: contracts.Contract, kubernetes: str) -> list[errors.Problem]:
    """Note a pin and installers that the nodes have outgrown, and images that do not follow `kubernetes`."""
    return [*_note_pin(given, pin), *_note_installers(given), *_note_images(given, kubernetes)]


def _oldest_release(source: sources.Source, config: configs.Config) -> tuple[contracts.Contract, str]:
    """Give the node's release and its wording. With no node to ask, its Kubernetes tells the oldest possible."""
    if source.facts and source.facts.release:
        return source.facts.release, str(source.facts.release)
    oldest = next((each for each in release.ALL if release.runs_kubernetes(each, [config])), release.ALL[-1])
    return oldest, f"{oldest} or later, to judge by the Kubernetes version"


def _note_pin(given: _Given, pin: contracts.Contract) -> Iterator[errors.Problem]:
    oldest, words = min(_oldest_release(*pair) for pair in given)
    if pin < (newest := min(oldest, contracts.STABLE)):
        goal = next(each for each in release.ALL if each >= newest and each.network_documents)
        when = "to use newer settings" if goal == newest else f"once the nodes are on {goal}"
        yield errors.Problem(
            f"the configs have the shape of Talos {pin}, which is now the pin, and the nodes run {words}",
            hint=f"they work as they are; {when}, run `talm-py migrate --to {goal}`",
        )


def _note_installers(given: _Given) -> Iterator[errors.Problem]:
    stale: dict[str, tuple[sources.Source, str]] = {}
    for source, config in given:
        image = superseded.setting_text(config, "machine.install.image")
        version, (running, words) = versions.parse_image(image), _oldest_release(source, config)
        # A builder's own numbering says nothing of the release.
        is_release = versions.parse_release(versions.image_tag(image)) or "/installer:" in image
        if version and is_release and (version.major, version.minor) < (1, running.minor):
            stale.setdefault(image, (source, words))
    for image, (source, words) in stale.items():
        yield errors.Problem(
            f"the installer is still {image}, and the node runs Talos {words}",
            errors.Location(source.label),
            "it is kept, and a reinstall would go back to it; `talm-py explain -f FILE machine.install.image` "
            "shows where to name a newer one",
        )


def _note_images(given: _Given, kubernetes: str) -> Iterator[errors.Problem]:
    others = {
        image: None
        for _, config in given
        for path, repository in _IMAGES.items()
        if (image := superseded.setting_text(config, path))
        and image != f"{repository}:v{kubernetes.removeprefix('v')}"
    }
    if others:
        yield errors.Problem(
            f"these images are kept as they are, and do not follow `kubernetesVersion`: {', '.join(others)}",
            hint="change or remove them in the patches and own parts when Kubernetes is next upgraded",
        )
