"""Which Talos and Kubernetes a set of configs was written for. An upgrade of a node changes neither."""

import collections
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ... import errors
from ...talos import base, diff, superseded, versions
from ...talos import bundle as bundles
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import schema as schemas
from . import settings, sources

if TYPE_CHECKING:
    import semver

ALL = [contracts.Contract(minor) for minor in range(contracts.OLDEST_MINOR, contracts.NEWEST_MINOR + 1)]
_KUBERNETES_IMAGES = ("cluster.apiServer.image", "machine.kubelet.image")


def load(source: sources.Source, contract: contracts.Contract) -> configs.Config:
    """Read a config strictly for one release, in the form that Talos writes."""
    return configs.load(
        source.text, source.label, schemas.Schema(contract, source.allowed, source.learned)
    ).normalised()


def _list_releases(source: sources.Source) -> list[contracts.Contract]:
    return sorted({*ALL, *(each.contract for each in source.learned)})


def read(source: sources.Source) -> configs.Config:
    """Read a config as the newest release that can. Raises with the newest one's complaints if none can."""
    failures = []
    for contract in reversed(_list_releases(source)):
        try:
            return load(source, contract)
        except errors.TalmError as error:
            failures.append(error)
    raise failures[0]


def contract_of(given: Sequence[sources.Source], secrets: bundles.Bundle) -> contracts.Contract:
    """Choose the release that reads every config, and whose generated base is the closest to them."""
    running = [contracts.parse(s.facts.version) for s in given if s.facts and s.facts.version]
    ranked = []
    failure = None
    for contract in _list_releases(given[0]):
        try:
            loaded = [load(source, contract) for source in given]
        except errors.TalmError as error:
            failure = error
            continue
        too_new = bool(running) and contract > min(running)
        distance = sum(_distance(config, secrets) for config in loaded)
        outgrown = not runs_kubernetes(contract, loaded)
        ranked.append(((too_new, distance, outgrown, rank_by_installer(contract, loaded)), contract))
    if failure and not ranked:
        raise failure
    return min(ranked)[1]


def runs_kubernetes(contract: contracts.Contract, loaded: Sequence[configs.Config]) -> bool:
    """Tell whether a release is new enough for the configs' Kubernetes, which `upgrade-k8s` keeps current."""
    version = versions.parse(kubernetes_of(loaded))
    return version is None or version.minor <= contract.kubernetes_minors[-1]


def rank_by_installer(contract: contracts.Contract, loaded: Iterable[configs.Config]) -> tuple[bool, int]:
    """Give a sort key for releases of one shape: the newest that is no newer than the installer comes first."""
    found = _image_versions(loaded, "machine.install.image")
    installer = min(found).minor if found else contracts.STABLE.minor
    return contract.minor > installer, abs(contract.minor - installer)


def _distance(config: configs.Config, secrets: bundles.Bundle) -> int:
    inputs = base.Inputs(
        secrets=secrets,
        role=settings.role(config),
        cluster_name=superseded.setting_text(config, "cluster.clusterName"),
        endpoint=settings.endpoint(config),
        kubernetes_version=kubernetes_of([config]),
    )
    return len(diff.changes(base.generate(inputs, config.schema), config))


def kubernetes_of(loaded: Sequence[configs.Config]) -> str:
    """Return the Kubernetes version that most API servers run, or else most kubelets; "" if no image says."""
    for path in _KUBERNETES_IMAGES:
        if counted := collections.Counter(_image_versions(loaded, path)):
            return versions.spell(counted.most_common(1)[0][0])
    return ""


def _image_versions(loaded: Iterable[configs.Config], path: str) -> "list[semver.Version]":
    """Neither Talos nor Kubernetes has another major version, so such a tag is the image's own."""
    found = (versions.parse_image(superseded.setting_text(config, path)) for config in loaded)
    return [version.finalize_version() for version in found if version and version.major == 1]
