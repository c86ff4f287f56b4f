"""What a gate looks at, and what it finds."""

import enum
import functools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from .. import errors
from ..compose import node as composition
from ..discovery import profile
from ..machine import change as changes
from ..machine import facts
from ..machine import model as machines
from ..talos import config as configs
from ..talos import contract


class Gate(enum.Enum):
    """A reason to refuse a change. Its value is the flag that skips it."""

    VERSION = "--skip-version-check"
    IDENTITY = "--skip-identity-check"
    SECRETS = "--skip-secrets-check"
    KUBERNETES = "--skip-kubernetes-check"
    RESOURCES = "--skip-resource-validation"
    DISK = "--skip-disk-check"
    LOCK_OUT = "--allow-address-change"
    FIREWALL = "--skip-firewall-check"
    INSTALLER = "--skip-installer-check"
    QUORUM = "--skip-quorum-check"
    HEALTH = "--skip-health-check"
    ETCD = "--skip-etcd-check"

    def hint(self, remedy: str) -> str:
        """Add to a remedy the flag that goes on without it."""
        return f"{remedy}; {self.value} goes on regardless"


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A composed config, and the node that it is meant for. `running` is None in maintenance mode."""

    composed: composition.Composed
    live: facts.Facts
    running: configs.Config | None

    @property
    def config(self) -> configs.Config:
        return self.composed.config

    @property
    def recorded(self) -> profile.Profile | None:
        """The node as its recorded facts have it."""
        return self.composed.render.known.profile

    @functools.cached_property
    def hardware(self) -> profile.Profile:
        """The node as it is now."""
        return profile.read(self.live)

    @property
    def release(self) -> contract.Contract:
        """The node's release. One that cannot say is taken for the pin."""
        if self.live is self.composed.machine.facts:
            return self.composed.machine.release  # recorded facts may be from before an upgrade
        return self.live.release or self.config.contract

    @functools.cached_property
    def change(self) -> changes.Change:
        return changes.Change(self.config, self.live, self.running, self.release)

    @property
    def resolved(self) -> machines.Machine:
        """The node under the new config."""
        return self.change.new


@dataclass
class Findings:
    """What the gates found for one node. `questions` need a yes before anything is sent."""

    skipped: Collection[Gate] = ()
    refusals: list[errors.Problem] = field(default_factory=list)
    warnings: list[errors.Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)

    def refuse(self, gate: Gate, problems: Iterable[errors.Problem]) -> None:
        """Refuse the change. A skipped gate only warns, so that it still says what it saw."""
        for problem in problems:
            if gate in self.skipped:
                self.warnings.append(errors.Problem(problem.message, problem.where))
            else:
                hint = gate.hint(problem.hint or "correct the config")
                self.refusals.append(errors.Problem(problem.message, problem.where, hint))
