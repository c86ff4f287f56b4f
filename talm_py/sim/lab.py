"""Simulated nodes on a background thread, for code that is not async.

with lab.running() as nodes:
    node = nodes.add(facts.parse(text, file))
    ...dial node.address, then look at node.state()...
"""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .. import errors
from ..machine import facts
from ..talos import bundle as bundles
from ..talos import contract
from . import admission, faults, install, refusals, resources, sequences, server
from . import cluster as clusters
from . import listener as listeners
from . import machine as machines
from . import release as releases

Fault = faults.Fault
Secrets = bundles.Bundle | Callable[[], bundles.Bundle | None] | None
_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True)
class State:
    """A node at one moment."""

    version: str
    stage: str  # as MachineStatus has it, or "off"
    ready: bool
    maintenance: bool
    quiet: bool
    busy: bool  # between the steps of a sequence, or its pods' status lags
    try_pending: bool
    upgrade_pending: bool  # the next boot starts another release
    boots: int
    hostname: str
    ips: tuple[str, ...]
    system_disk: str
    partitions: tuple[str, ...]
    platform: str
    etcd_member: bool
    active: bytes | None = field(repr=False)
    stored: bytes | None = field(repr=False)
    received: tuple[bytes, ...] = field(repr=False)  # the configs it accepted, dry runs aside
    calls: tuple[str, ...] = field(repr=False)
    faults_struck: int


class Node:
    """A handle on one simulated node, for use from any thread."""

    def __init__(self, lab: "Lab", listener: listeners.Listener) -> None:
        self._lab, self._listener, self._machine = lab, listener, listener.machine
        self.address = str(listener.address)

    @property
    def ip(self) -> str:
        """The machine's own address, for which the listener stands. Endpoints forward to it."""
        return self._machine.ip

    @property
    def fingerprint(self) -> str:
        identity = self._listener.identity
        return self._lab.do(lambda: identity.fingerprint if identity.context() else "")

    def state(self) -> State:
        """Return the node as it is now."""
        return self._lab.do(self._state)

    def wait(self, done: Callable[[State], bool], timeout: float = 30.0) -> None:
        """Wait until the node's state passes `done`. Raises TimeoutError."""
        self._lab.wait(lambda: done(self._state()), timeout)

    def facts(self) -> facts.Facts:
        """Return what the node reports now, its config included."""
        table = self._lab.do(lambda: resources.table(self._lab.cluster, self._machine))
        found: list[facts.Resource] = []
        for kind, specs in table.items():
            found += [
                facts.Resource(namespace=kind.namespace, type=kind.type, id=name, spec=spec)
                for name, spec in specs.items()
                if kind.namespace != "meta"
            ]
        return facts.Facts(found, self.ip)

    def inject(
        self,
        fault: Fault,
        *,
        on: str | None = None,
        skip: int = 0,
        times: int | None = 1,
        seconds: float = 0.0,
        code: refusals.Code = refusals.Code.INTERNAL,
    ) -> None:
        """Make the node fail. `on` names a call as `State.calls` does; `times=None` is every time."""
        self._change(
            lambda: self._machine.faults.add(faults.Injection(fault, on, skip, times, seconds, code))
        )

    def heal(self) -> None:
        """End every fault, and switch the machine on if it is off."""
        self._change(self._machine.faults.clear)
        self._change(lambda: sequences.power_on(self._machine))

    def expire_try(self) -> None:
        """Let a pending try run out now."""
        self._change(self._machine.revert)

    def follow(self, ip: str) -> None:
        """Let the listener stand for another address of the machine; for whichever it has, if empty."""
        self._change(lambda: setattr(self._machine, "ip", ip))

    def listen_on(self, ip: str) -> str:
        """Also answer at this loopback address, on the same port, whenever the machine has it."""
        return self._lab.do(
            lambda: str(self._lab.listen(self._machine, f"{ip}:{self._listener.address.port}", ip).address)
        )

    def _change(self, action: Callable[[], None]) -> None:
        def run() -> None:
            action()
            self._machine.changed()

        self._lab.do(run)

    def _state(self) -> State:
        machine, cluster = self._machine, self._lab.cluster
        return State(
            version=machine.release.tag,
            stage=cluster.stage(machine),
            ready=cluster.ready(machine),
            maintenance=not machine.configured,
            quiet=machine.quiet,
            busy=machine.busy,
            try_pending=machine.try_pending,
            upgrade_pending=machine.at_next_boot is not None,
            boots=machine.boots,
            hostname=machine.hostname,
            ips=tuple(machine.net.ips),
            system_disk=machine.system_disk,
            partitions=machine.partitions,
            platform=machine.platform,
            etcd_member=cluster.etcd_of(machine) is not None,
            active=machine.active.data if machine.active else None,
            stored=machine.stored.data if machine.stored else None,
            received=tuple(machine.received),
            calls=tuple(machine.calls),
            faults_struck=machine.faults.struck,
        )


class Lab:
    """A running simulation and its nodes."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        secrets: Secrets,
        pace: float,
        log: Callable[[str], None] | None,
    ) -> None:
        self.cluster = clusters.Cluster(secrets if callable(secrets) else lambda: secrets)
        self.nodes: list[Node] = []
        self._loop, self._pace, self._log = loop, pace, log
        self._listeners: list[listeners.Listener] = []
        self._moving: dict[machines.Machine, int] = {}  # each with its port
        self._refused: set[str] = set()

    @property
    def quorum_lost(self) -> bool:
        """Whether etcd was ever without its quorum, however briefly."""
        return self.cluster.quorum_lost

    def add(
        self,
        found: facts.Facts,
        *,
        version: str | None = None,
        listen: str = "127.0.0.1:0",
        config: bytes | None = None,
        install_time: float = 0.0,
        downtime: float | None = None,
        pod_delay: float | None = None,
        needs_gateway: bool = False,
        moves: bool = False,
    ) -> Node:
        """Start a node in maintenance mode or, given a `config`, one that was installed with it.

        Its install takes `install_time` seconds. In a reboot it takes `downtime` to stop, and is off for as long. Its
        pods' status lags by `pod_delay`. Those two are one step unless given. If it `moves`, it also answers at each
        loopback address that a config gives it.
        """
        release = releases.parse(version or found.version or contract.STABLE.default_release)
        delay = self._pace if pod_delay is None else pod_delay

        def make() -> Node:
            def log(line: str) -> None:
                if self._log:
                    self._log(f"{listener.address}: {line}")

            machine = machines.Machine(
                found, release, pace=self._pace, pod_delay=delay, changed=self._changed, log=log
            )
            loaded = None if config is None else admission.load(config, release)
            if loaded:
                admission.check(loaded.config, release, found, installing=not machine.in_container)
            listener = self.listen(machine, listen)
            self.cluster.machines.append(machine)
            if moves:
                self._moving[machine] = listener.address.port
            if loaded:
                machine.store(loaded)
                machine.activate(loaded)
            if machine.configured:
                install.leave_maintenance(machine)
            machine.install_time, machine.needs_gateway = install_time, needs_gateway
            machine.downtime = downtime or self._pace
            return Node(self, listener)

        self.nodes.append(self.do(make))
        return self.nodes[-1]

    def listen(self, machine: machines.Machine, address: str, ip: str = "") -> listeners.Listener:
        """Serve a machine's API at an address. Call it on the simulation's thread."""
        self._listeners.append(listeners.Listener(self.cluster, machine, address, ip))
        server.Server(self.cluster, self._listeners[-1], self._listeners)
        return self._listeners[-1]

    def settle(self, timeout: float = 30.0) -> None:
        """Wait until no node is in the middle of a sequence, and every pod's status is current."""
        self.wait(lambda: not any(machine.busy for machine in self.cluster.machines), timeout)

    def wait(self, done: Callable[[], bool], timeout: float = 30.0) -> None:
        """Wait until `done`, which runs on the simulation's thread after each change. Raises TimeoutError."""

        async def wait() -> None:
            async with asyncio.timeout(timeout):
                while not done():
                    await self.cluster.next_change()

        self._await(wait())

    def do(self, action: Callable[[], _T]) -> _T:
        """Run on the simulation's thread, which owns all of its state."""

        async def run() -> _T:
            return action()

        return self._await(run())

    def close(self) -> None:
        """Stop every node."""

        async def close() -> None:
            for machine in self.cluster.machines:
                machine.stop()
            for listener in self._listeners:
                await listener.close()
            calls = asyncio.all_tasks() - {asyncio.current_task()}
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, asyncio.sleep(0), return_exceptions=True)

        self._await(close())

    def _await(self, work: Coroutine[Any, Any, _T]) -> _T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _listen_at(self, machine: machines.Machine, ip: str, port: int) -> None:
        """Answer at an address that a machine has, also in place of one that had it and is off."""
        holder = next((each for each in self._listeners if each.address == (ip, port)), None)
        if (
            holder
            and holder.machine is not machine
            and machine.powered
            and (holder.quiet or not holder.machine.powered)
        ):
            holder.hand_over(self.cluster, machine, ip)
            machine.log(f"listening on {holder.address}")
        elif not holder and ip not in self._refused:
            try:
                machine.log(f"listening on {self.listen(machine, f'{ip}:{port}', ip).address}")
            except errors.TalmError as error:
                self._refused.add(ip)
                machine.log(str(error))

    def _changed(self) -> None:
        for machine, port in self._moving.items():
            for ip in [ip for ip in machine.net.ips if ip.startswith("127.") and not machine.quiet_at(ip)]:
                self._listen_at(machine, ip, port)
        self.cluster.settle()
        for listener in self._listeners:
            listener.follow()
            if listener.machine.configured and listener.machine.powered:
                listener.identity.context()  # a worker gets its certificate as soon as anyone can sign it


@contextlib.contextmanager
def running(
    *, secrets: Secrets = None, pace: float = 0.02, log: Callable[[str], None] | None = None
) -> Iterator[Lab]:
    """Run a simulation.

    `secrets` signs for workers with no control plane here. A step of a reboot takes `pace` seconds.
    """
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="talm-py sim", daemon=True)
    thread.start()
    lab = Lab(loop, secrets, pace, log)
    try:
        yield lab
    finally:
        lab.close()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
