"""What a gate looks at, and what it finds."""

import enum
import functools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from .. import errors
from ..compose import node as composition
from ..discovery import inventory
from ..machine import facts
from ..talos import config as configs
from ..talos import contract


class Gate(enum.Enum):
    """The value is the flag that skips it."""

    VERSION = "--skip-version-check"
    IDENTITY = "--skip-identity-check"
    SECRETS = "--skip-secrets-check"
    KUBERNETES = "--skip-kubernetes-check"
    RESOURCES = "--skip-resource-validation"
    DISK = "--skip-disk-check"
    LOCK_OUT = "--allow-address-change"
    QUORUM = "--skip-quorum-check"
    HEALTH = "--skip-health-check"
    ETCD = "--skip-etcd-check"

    def hint(self, remedy: str) -> str:
        return f"{remedy}; {self.value} goes on regardless"


@dataclass(frozen=True, kw_only=True)
class Subject:
    """`running` is None in maintenance mode."""

    composed: composition.Composed
    live: facts.Facts
    running: configs.Config | None

    @property
    def config(self) -> configs.Config:
        return self.composed.config

    @property
    def recorded(self) -> inventory.Inventory | None:
        return self.composed.render.known.inventory

    @functools.cached_property
    def machine(self) -> inventory.Inventory:
        return inventory.read(self.live)

    @property
    def release(self) -> contract.Contract:
        """The node's. One that cannot say is taken for the pin."""
        return contract.parse(self.live.version) if self.live.version else self.config.contract


@dataclass
class Findings:
    """`questions` need a yes before anything is sent."""

    skipped: Collection[Gate] = ()
    refusals: list[errors.Problem] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)

    def refuse(self, gate: Gate, problems: Iterable[errors.Problem]) -> None:
        """A skipped gate still says what it saw."""
        for problem in problems:
            if gate in self.skipped:
                self.warnings.append(errors.Problem(problem.message, problem.where))
            else:
                hint = gate.hint(problem.hint or "correct the config")
                self.refusals.append(errors.Problem(problem.message, problem.where, hint))
