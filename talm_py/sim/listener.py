"""A machine's socket. It stays bound throughout, so that nothing else can take the port during a reboot."""

import asyncio
import contextlib
import ipaddress
import os
import socket
from collections.abc import Callable

from .. import errors
from ..api import target
from ..machine import firewall
from . import cluster as clusters
from . import identity
from . import machine as machines

# How long the connections of an earlier boot stay open, so that the reply that caused it gets out.
_LINGER = 0.25


def loopback(text: str) -> target.Address:
    """Parse an address to listen on, and refuse any that is not loopback."""
    address = target.parse_address(text)
    host = "127.0.0.1" if address.host == "localhost" else address.host
    with contextlib.suppress(ValueError):
        if ipaddress.ip_address(host).is_loopback:
            return target.Address(host, address.port)
    raise errors.TalmError(
        f"{address.host} is not a loopback address",
        hint="a node in maintenance mode takes a config from anyone, so listen on 127.0.0.1:PORT",
    )


class Listener:
    """The socket that stands for one address of a machine."""

    def __init__(
        self, cluster: clusters.Cluster, machine: machines.Machine, listen: str, ip: str = ""
    ) -> None:
        """With an `ip` it stands for that address, and not for the machine's first."""
        self._ip = ip
        wanted = loopback(listen)
        try:
            family = socket.AF_INET6 if ":" in wanted.host else socket.AF_INET
            self._socket = socket.create_server(wanted, family=family)
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
            raise errors.TalmError(
                f"cannot listen on {wanted}: {reason}", hint="port 0 picks a free one"
            ) from None
        self._socket.setblocking(False)
        self.machine = machine
        self.address = target.Address(wanted.host, self._socket.getsockname()[1])
        self.identity = identity.Identity(cluster, machine, wanted.host)
        self._tasks: set[asyncio.Task[None]] = set()
        self._open: list[asyncio.Transport] = []
        self._lingering: list[asyncio.Transport] = []
        self._ignored: list[socket.socket] = []
        self._era = self._current_era()
        self._complained = False

    @property
    def quiet(self) -> bool:
        return self.machine.quiet_at(self._ip or self.machine.ip)

    def filters_out(self, peer: str, *, established: bool = False) -> bool:
        """Tell whether the machine's firewall drops what a client sends.

        A listener at another address than the machine's stands for a tunnel, whose far end could be anywhere.
        """
        ip = self._ip or self.machine.ip
        if self.machine.drops_all_to(ip):
            return True
        wall = self.machine.resolved.firewall if self.machine.resolved else None
        if wall is None or not wall.filters or (established and wall.blocks):
            return False
        if ip == self.address.host:
            return peer not in wall.sources_to(ip, firewall.API_PORT)
        return not wall.sources(firewall.API_PORT, version=6 if ":" in ip else 4)

    def start(self, protocol: Callable[[], asyncio.Protocol]) -> None:
        """Begin to accept connections."""
        asyncio.get_running_loop().add_reader(self._socket, self._accept, protocol)

    async def close(self) -> None:
        """End every connection, and free the port."""
        asyncio.get_running_loop().remove_reader(self._socket)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        _abort(self._open + self._lingering)
        for connection in [self._socket, *self._ignored]:
            connection.close()

    def hand_over(self, cluster: clusters.Cluster, machine: machines.Machine, ip: str) -> None:
        """Stand for another machine, which has taken this address."""
        self.machine, self._ip = machine, ip
        self.identity = identity.Identity(cluster, machine, self.address.host)

    def outdated(self, transport: object) -> bool:
        """Tell whether a connection is from before the machine's last boot."""
        return transport in self._lingering

    def follow(self) -> None:
        """End the connections that a reboot, or a return from silence, would have ended."""
        if self._current_era() != self._era:
            self._era, self._complained = self._current_era(), False
            self._lingering = [item for item in self._lingering if not item.is_closing()] + self._open
            asyncio.get_running_loop().call_later(_LINGER, _abort, self._open)
            self._open = []
        while self._ignored and not self.quiet:
            self._ignored.pop().close()

    def _current_era(self) -> object:
        return self.machine, self.machine.boots, self.machine.powered, self.machine.configured

    def _accept(self, protocol: Callable[[], asyncio.Protocol]) -> None:
        try:
            connection, peer = self._socket.accept()
        except OSError:
            return
        if self.machine.powered and (self.quiet or self.filters_out(peer[0])):
            self._ignored.append(connection)
            if len(self._ignored) > 64:
                self._ignored.pop(0).close()
            return
        task = asyncio.create_task(self._serve(connection, protocol))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, connection: socket.socket, protocol: Callable[[], asyncio.Protocol]) -> None:
        context = self.identity.context() if self.machine.powered else None
        if context is None:
            if self.machine.powered and not self._complained:
                self._complained = True
                self.machine.log("the API has no certificate: a worker needs a control plane, or --secrets")
            connection.close()
            return
        era = self._era
        with contextlib.suppress(OSError):  # a failed handshake is the client's news
            loop = asyncio.get_running_loop()
            transport, _ = await loop.connect_accepted_socket(protocol, connection, ssl=context)
            self._open = [item for item in self._open if not item.is_closing()] + [transport]
            if era != self._era:
                transport.abort()


def _abort(transports: list[asyncio.Transport]) -> None:
    for transport in transports:
        if not transport.is_closing():
            transport.abort()
