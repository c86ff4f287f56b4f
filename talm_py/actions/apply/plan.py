"""The options of an apply, and each node's plan as far as it can be made offline."""

import functools
import pathlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ... import errors
from ...api import model
from ...api import target as targets
from ...compose import node as composition
from ...fleet import dialling, draining, results, selection, survey
from ...gates import lockout
from ...gates import model as gates
from ...machine import facts, firewall
from ...project import nodefile
from ...talos import config as configs
from ...talos import diff, impact

_Mode, _Impact = model.Mode, impact.Impact


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `apply`. Times are in seconds."""

    mode: model.Mode | None = None  # None: the safest for each node
    dry_run: bool = False
    try_timeout: float | None = None  # None: applyOptions.timeout, or a minute
    settle_time: float | None = None  # None: 10 s, or a third of a shorter try
    wait_timeout: float = 600.0
    parallel: int = 1
    yes: bool = False  # ask no questions
    interactive: bool = False  # someone is there to ask before a reboot or a rename
    preview: bool = True
    show_secrets: bool = False  # in the preview
    verify: bool = False  # read the config back
    debug: bool = False  # only show what the templates wrote
    allow_stale: bool = False
    reboot_if_due: bool = False  # send with a reboot what waits for one; after a trial, the caller reboots
    skipped: frozenset[gates.Gate] = frozenset()
    drain: draining.Options = draining.DEFAULT


@dataclass(kw_only=True)
class Plan(survey.Candidate):
    """What is to be sent to one node, and how. `checks.inspect` fills in what follows `is_vacated`."""

    composed: composition.Composed
    rolling: bool  # it is one of several nodes, or of a folder
    side_patches: Sequence[pathlib.Path] = ()
    destination: str = ""  # the address that a new machine is to take, if not that of its entry
    is_vacated: bool = False  # the machine that has that address now will be gone by then
    subject: gates.Subject = field(init=False)
    new_facts: facts.Facts | None = None  # of a declared node that is read for the first time
    active: str | None = None
    stored: str | None = None  # for the next boot
    changes: list[diff.Change] = field(default_factory=list)
    forecast: lockout.Forecast = field(default_factory=lockout.Forecast)
    mode: model.Mode | None = None  # None: nothing is sent
    confirm: bool = False  # a trial, which is then made permanent
    needs_fresh_proof: bool = False  # of that trial, as an endpoint's old connection would prove nothing

    def holds(self, text: str | None) -> bool:
        """Tell whether a node's config has the settings of the composed one."""
        if text is None or text == self.composed.text:
            return text is not None
        try:
            config = configs.load(text, "config", self.composed.config.schema)
        except errors.TalmError:
            return False
        return not diff.changes(config.normalised(), self.composed.config.normalised())

    def configured_target(self, dialer: dialling.Dialer) -> targets.Target:
        """Return the way to a node that was dialled in maintenance mode, for when it has a config."""
        node = self.target.node
        return dialer.with_options(insecure=False, fingerprints=(), endpoints=(node,)).target(node)

    @functools.cached_property
    def forces_reboot(self) -> bool:
        """Whether the node takes these changes only with a reboot."""
        return impact.forces_reboot(self.changes, self.subject.release)

    @functools.cached_property
    def due_at_boot(self) -> list[diff.Change]:
        """The changes that take effect only at a boot."""
        release = self.subject.release
        return [change for change in self.changes if impact.classify(change, release) is _Impact.REBOOT]

    @property
    def needs_trial(self) -> bool:
        """Whether a change could cut the node off: it touches the network, or its kind is unknown."""
        return any(map(impact.needs_trial, self.changes))

    @property
    def changes_firewall(self) -> bool:
        return any(change.kind in firewall.KINDS for change in self.changes)

    @property
    def controlplane(self) -> bool:
        """Whether the node is a control plane, now or afterwards."""
        running = self.subject.running
        return self.composed.config.is_controlplane or bool(running and running.is_controlplane)

    @property
    def reboots(self) -> bool:
        """Whether the chosen mode reboots the node."""
        return self.mode is _Mode.REBOOT or (self.mode is _Mode.AUTO and self.forces_reboot)


def compose(dialer: dialling.Dialer, chosen: selection.Selection, options: Options) -> list[Plan]:
    """Compose and validate every config, and return a plan for each node, control planes first. Dials nothing."""
    if options.mode in (_Mode.NO_REBOOT, _Mode.STAGED, _Mode.TRY) and dialer.options.insecure:
        raise errors.TalmError(
            f"a node in maintenance mode has no config to fall back on, so it has no mode `{options.mode.value}`",
            hint="leave out --mode; --dry-run checks the config and changes nothing",
        )
    composed, problems = {}, []
    for file in chosen.files:
        try:
            composed[file.file] = composition.from_file(
                dialer.workspace, file, chosen.side_patches, allow_stale=options.allow_stale
            )
            _check_one_body(file, selection.addresses_of(dialer, file), chosen)
        except errors.TalmError as error:
            problems += [
                each.in_file(file.file) if len(chosen.files) > 1 else each for each in error.problems
            ]
    if problems:
        raise errors.ProblemsError(problems)
    if not composed:
        raise errors.TalmError("there is no node file here", hint="make some with `talm-py discover`")
    rolling = len(chosen.files) > 1 or len(dialer.options.nodes) > 1 or any(p.is_dir() for p in chosen.paths)
    plans = []
    for name, address, source in selection.list_nodes(dialer, chosen.files, to_change=True):
        assert source is not None
        plans.append(
            Plan(
                composed=composed[source.file],
                rolling=rolling,
                side_patches=chosen.side_patches,
                target=dialer.target(address, source),
                row=results.Row(name if name == source.name else f"{source.name} ({address})", address),
                findings=gates.Findings(options.skipped),
            )
        )
    return sorted(plans, key=lambda plan: not plan.composed.config.is_controlplane)


def _check_one_body(file: nodefile.NodeFile, addresses: Sequence[str], chosen: selection.Selection) -> None:
    personal = chosen.side_patches or nodefile.has_content(file.body + file.own)
    if len(addresses) > 1 and personal and file.modeline and file.modeline.templates:
        message = f"this file describes one machine, and {len(addresses)} nodes are named"
        hint = "make one file for each node with `talm-py discover --nodes A,B -t TEMPLATE`"
        if file.from_inventory:
            hint = "apply each declared node in a run of its own, with its one address as --nodes"
        raise errors.TalmError(message, where=file.where, hint=hint)
