"""Which Talos and Kubernetes a set of configs was written for. An upgrade of a node changes neither."""

import collections
import re
from collections.abc import Iterable, Sequence

from ... import errors
from ...talos import base, diff
from ...talos import bundle as bundles
from ...talos import config as configs
from ...talos import contract as contracts
from ...talos import schema as schemas
from . import settings, sources

ALL = [contracts.Contract(minor) for minor in range(contracts.OLDEST_MINOR, contracts.NEWEST_MINOR + 1)]
_TAG = re.compile(r":(v1\.(\d{1,3})\.\d+)[^:/]*(@.*)?$")
_KUBERNETES_IMAGES = (
    ("cluster.apiServer.image", "KubeAPIServerConfig.image"),
    ("machine.kubelet.image", "KubeletConfig.image"),
)


def load(source: sources.Source, contract: contracts.Contract) -> configs.Config:
    return configs.load(source.text, source.label, schemas.Schema(contract)).normalised()


def read(source: sources.Source) -> configs.Config:
    """As the newest release that can. Raises with the newest one's complaints."""
    failures = []
    for contract in reversed(ALL):
        try:
            return load(source, contract)
        except errors.TalmError as error:
            failures.append(error)
    raise failures[0]


def contract_of(given: Sequence[sources.Source], secrets: bundles.Bundle) -> contracts.Contract:
    """The release that reads every config, and whose generated base is the closest to them."""
    running = [contracts.parse(s.facts.version) for s in given if s.facts and s.facts.version]
    ranked = []
    failure = None
    for contract in ALL:
        try:
            loaded = [load(source, contract) for source in given]
        except errors.TalmError as error:
            failure = error
            continue
        too_new = bool(running) and contract > min(running)
        distance = sum(_distance(config, secrets) for config in loaded)
        ranked.append(((too_new, distance, remoteness(contract, loaded)), contract))
    if failure and not ranked:
        raise failure
    return min(ranked)[1]


def remoteness(contract: contracts.Contract, loaded: Iterable[configs.Config]) -> tuple[bool, int]:
    """Orders releases of one shape: the newest that is no newer than the installer comes first."""
    tags = (_TAG.search(settings.text(config, *settings.INSTALLER)) for config in loaded)
    installer = min((int(tag[2]) for tag in tags if tag), default=contracts.NEWEST_MINOR)
    return contract.minor > installer, abs(contract.minor - installer)


def _distance(config: configs.Config, secrets: bundles.Bundle) -> int:
    inputs = base.Inputs(
        secrets=secrets,
        role=settings.role(config),
        cluster_name=settings.text(config, *settings.CLUSTER_NAME),
        endpoint=settings.endpoint(config),
        kubernetes_version=kubernetes_of([config]),
    )
    return len(diff.changes(base.generate(inputs, config.schema), config))


def kubernetes_of(loaded: Sequence[configs.Config]) -> str:
    """What most API servers run, or else most kubelets. Empty if no image says."""
    for places in _KUBERNETES_IMAGES:
        tags = (_TAG.search(settings.text(config, *places)) for config in loaded)
        if counted := collections.Counter(tag[1] for tag in tags if tag):
            return counted.most_common(1)[0][0]
    return ""
