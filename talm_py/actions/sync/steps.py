"""The options of a sync, and the steps that it is made of."""

import enum
from dataclasses import dataclass, field

from ... import errors
from ...api import model
from ...fleet import draining, results
from ...gates import model as gates
from ..manifests import planning as manifest_plans
from . import kubernetes_moves, observing


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `sync`. Times are in seconds."""

    dry_run: bool = False
    yes: bool = False
    mode: model.Mode | None = None  # of the step that applies the configs
    parallel: int = 1
    timeout: float = 1800.0  # for each wait for a node
    try_timeout: float | None = None
    settle_time: float | None = None
    drain: draining.Options = draining.DEFAULT
    skipped: frozenset[gates.Gate] = frozenset()


class Kind(enum.Enum):
    """What a step does. The values are those of the JSON."""

    INSTALL = "install"
    BOOTSTRAP = "bootstrap"
    KUBECONFIG = "kubeconfig"
    UPGRADE = "upgrade"
    APPLY = "apply"
    KUBERNETES = "kubernetes"
    REBOOT = "reboot"
    UNCORDON = "uncordon"
    KUBE_PROXY = "kube-proxy"
    MANIFESTS = "manifests"


@dataclass(kw_only=True)
class Step:
    """One rollout or one task. `details` has a line for each node, where there is something to say."""

    kind: Kind
    summary: str
    nodes: list[observing.Node] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)
    release: str = ""  # of an upgrade that is only a stop on the way
    held: kubernetes_moves.Held = field(default_factory=dict)
    done: bool = False


@dataclass(kw_only=True)
class Plan:
    """The steps in order, and all that a yes agrees to. `changes` are masked listings."""

    nodes: list[observing.Node]
    absent: list[results.Row]
    steps: list[Step] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)  # said while planning, and so not again
    kubernetes_answers: bool = False
    manifests: manifest_plans.Plan | None = None

    @property
    def has_etcd(self) -> bool:
        """Whether a control plane was seen to have etcd's data."""
        return any(node.running and node.running.has_etcd for node in self.nodes)
