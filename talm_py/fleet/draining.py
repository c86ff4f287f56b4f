"""Move the workloads off a node before it goes down, and let them back afterwards."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Options:
    """Whether to drain, and for how many seconds. With `required`, silence of Kubernetes is a refusal."""

    enabled: bool = True
    timeout: float = 300.0
    required: bool = False


DEFAULT = Options()
