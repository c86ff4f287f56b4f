"""One simulated machine: its configs, its disk, and its way through boots."""

import asyncio
import uuid
from collections.abc import Callable, Iterator

from .. import errors
from ..machine import facts, model, state
from . import admission, faults
from . import release as releases

# A sequence does one step, and yields for as long as a step takes.
Sequence = Iterator[None]

_OFF = "off"


class Machine:
    """One simulated machine. `changed` is called after each change of state, and `log` with a line on it."""

    def __init__(
        self,
        found: facts.Facts,
        release: releases.Release,
        *,
        pace: float,
        changed: Callable[[], None],
        log: Callable[[str], None],
    ) -> None:
        self.found, self.release, self.pace = found, release, pace
        self.changed, self.log = changed, log
        self._found_network = state.read(found)
        self.faults = faults.Faults()
        self.active: admission.Loaded | None = None
        self.stored: admission.Loaded | None = None
        self.stored_this_boot = False
        self.system_disk = str(found.spec(facts.SYSTEM_DISK).get("diskID") or "")
        self.phase = "maintenance"  # as MachineStatus's stage, or "off"
        self.schematic: str | None = None  # of the last upgrade's image
        self.boots = 1
        self.boot_id = str(uuid.uuid4())
        self.holds_vips = False
        self.resolved: model.Machine | None = None  # under the active config
        self._mtus: dict[str, int] = {}  # set since the last boot
        self.received: list[bytes] = []
        self.calls: list[str] = []
        self.slow_install = False
        # What the listener stands for: it goes quiet when the machine loses this.
        self.ip = found.node if found.node in self.net.ips else self.net.main_ip
        self.needs_gateway = False
        self._revert: tuple[asyncio.TimerHandle, admission.Loaded | None] | None = None
        self._next_step: asyncio.TimerHandle | None = None

    @property
    def net(self) -> state.Network:
        return self.resolved.network if self.resolved else self._found_network

    @property
    def hostname(self) -> str:
        return str(self.net.hostname.get("hostname") or "localhost")

    @property
    def configured(self) -> bool:
        return self.active is not None and self.active.complete

    @property
    def is_controlplane(self) -> bool:
        return self.active is not None and self.active.config.is_controlplane

    @property
    def powered(self) -> bool:
        return self.phase != _OFF and not self.has(faults.Fault.DOWN)

    @property
    def connected(self) -> bool:
        """Whether other machines can reach it, at whatever address it has."""
        on_network = bool(self.net.ips) or not self.found.all(facts.ADDRESSES) or not self.ip
        return self.powered and on_network and not self.has(faults.Fault.QUIET)

    @property
    def quiet(self) -> bool:
        return self.quiet_at(self.ip)

    def quiet_at(self, ip: str) -> bool:
        """Tell whether nothing answers at an address of the machine."""
        lost = bool(ip) and ip not in self.net.ips
        return lost or (self.needs_gateway and not self.net.gateway_links) or self.has(faults.Fault.QUIET)

    @property
    def services_run(self) -> bool:
        return self.phase == "running" and self.connected and not self.has(faults.Fault.UNHEALTHY)

    @property
    def busy(self) -> bool:
        return self._next_step is not None

    @property
    def try_pending(self) -> bool:
        return self._revert is not None

    def has(self, fault: faults.Fault) -> bool:
        """Tell whether a lasting fault is in force."""
        return fault in self.faults.lasting

    def stop(self) -> None:
        """Cancel whatever is under way."""
        self.cancel_revert()
        if self._next_step:
            self._next_step.cancel()

    # Configs.

    def store(self, loaded: admission.Loaded) -> None:
        """Keep a config for the next boot."""
        self.stored, self.stored_this_boot = loaded, True

    def activate(self, loaded: admission.Loaded | None) -> None:
        """Put a config into effect. The first one installs the machine."""
        was_configured, self.active = self.configured, loaded
        if self.configured and not was_configured:
            self._install()
            return
        if not self.configured and self.phase == "running":
            self.phase = "maintenance"
        self.refresh_network()
        self.changed()

    def try_out(self, loaded: admission.Loaded, seconds: float) -> None:
        """Put a config into effect for a time. It reverts to what is active now, even if that is on trial too."""
        self.cancel_revert()
        self._revert = asyncio.get_running_loop().call_later(seconds, self.revert), self.active
        self.activate(loaded)

    def revert(self) -> None:
        """End a trial by going back to the earlier config."""
        if self._revert:
            _, earlier = self._revert
            self.cancel_revert()
            self.log("the try ran out: back to the earlier config")
            self.activate(earlier)

    def cancel_revert(self) -> None:
        """Let the config on trial stay until the next boot."""
        if self._revert:
            self._revert[0].cancel()
        self._revert = None

    def refresh_network(self) -> None:
        """Work out the links and addresses under the active config."""
        was_quiet = self.quiet
        self.resolved = self._resolve(self.active) if self.active else None
        self._mtus = self.resolved.mtus if self.resolved else {}
        if self.quiet and not was_quiet:
            self.log(f"going quiet: the config leaves no way to {self.ip}")

    def _resolve(self, loaded: admission.Loaded) -> model.Machine:
        return model.resolve(
            loaded.config,
            self.found,
            release=self.release.contract,
            holds_vips=self.holds_vips,
            earlier_mtus=self._mtus,
        )

    # Boots.

    def reboot(self) -> None:
        """Begin a reboot."""
        self._run(self._cycle("rebooting"))

    def upgrade(self, release: releases.Release, schematic: str = "") -> None:
        """Begin an upgrade, which rolls back if the new release cannot boot."""

        def install() -> None:
            if not release.can_follow(self.release):
                self.log(f"the installer of {release.tag} refuses to replace {self.release.tag}")
            elif self.has(faults.Fault.ROLLBACK) or not self._boots_with(release):
                self.log(f"{release.tag} did not boot: rolled back to {self.release.tag}")
            else:
                self.release, self.schematic = release, schematic

        self._run(self._cycle("upgrading", install))

    def reset(self, *, config: bool, disk: bool, reboot: bool, wiped: Callable[[], None]) -> None:
        """Begin a reset that wipes the stored `config`, or the whole `disk`."""

        def wipe() -> None:
            self.stored = None if config else self.stored
            self.system_disk = "" if disk else self.system_disk
            wiped()

        self._run(self._cycle("resetting", wipe, returns=reboot))

    def power_on(self) -> None:
        """Boot a machine that is off."""
        if self.phase == _OFF and not self.busy:
            self._run(self._boot())

    def _install(self) -> None:
        """Leave maintenance mode. It takes no time unless asked to, so that a script's next command works."""
        assert self.active is not None
        try:
            disk = None if self.system_disk else self._resolve(self.active).install_disk
            self.system_disk = disk.name if disk else self.system_disk
        except errors.TalmError as error:
            self.log(str(error))
        if not self.system_disk:
            self.log(
                "the install failed, as the config names no disk of this machine: back in maintenance mode"
            )
            self.active = self.stored = None
            self._run(self._boot(), at_once=True)
        elif self.stored is None or self.stored is not self.active:
            self.phase = "running"  # on trial, with nothing to boot from
            self.refresh_network()
            self.changed()
        else:
            self.log(f"installed on /dev/{self.system_disk}")
            self.phase = _OFF
            self._run(self._start(), at_once=not self.slow_install)

    def _boots_with(self, release: releases.Release) -> bool:
        try:
            return self.stored is None or admission.load(self.stored.data, release).complete
        except errors.TalmError:
            return False

    def _cycle(
        self, stage: str, while_down: Callable[[], None] | None = None, *, returns: bool = True
    ) -> Sequence:
        # The node still answers for a while after it has accepted, which fools a client that only polls.
        self.cancel_revert()
        self.phase = stage
        self.log(stage)
        yield
        self.phase = _OFF
        if while_down:
            while_down()
        if returns:
            yield from self._start()

    def _start(self) -> Sequence:
        yield
        if not self.has(faults.Fault.NEVER_RETURNS):
            yield from self._boot()

    def _boot(self) -> Sequence:
        self.cancel_revert()
        self.boots += 1
        self.boot_id = str(uuid.uuid4())
        self.active = self.stored and admission.load(self.stored.data, self.release)
        self.stored_this_boot = self.holds_vips = False
        self._mtus = {}
        self.refresh_network()
        if self.configured:
            self.phase = "booting"
            yield
        self.phase = "running" if self.configured else "maintenance"
        self.log(
            f"{self.release.tag} is up " + ("with its config" if self.configured else "in maintenance mode")
        )

    def _run(self, sequence: Sequence, *, at_once: bool = False) -> None:
        if self._next_step:
            self._next_step.cancel()
        self._next_step = None
        for _ in sequence:
            if not at_once:
                self._next_step = asyncio.get_running_loop().call_later(self.pace, self._run, sequence)
                break
        self.changed()
