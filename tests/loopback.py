"""Stop every connection beyond loopback that the tests' own process tries. conftest.py then fails the test."""

import ipaddress
import socket

strays = []


def check(family, address):
    if family not in (socket.AF_INET, socket.AF_INET6) or address[0] == "localhost":
        return
    try:
        ip = ipaddress.ip_address(address[0])
        allowed = (getattr(ip, "ipv4_mapped", None) or ip).is_loopback
    except ValueError:
        allowed = False
    if not allowed:
        strays.append(address)
        raise PermissionError(f"tests dial only loopback, not {address[0]}")


def guarded(connect):
    def call(self, address):
        check(self.family, address)
        return connect(self, address)

    return call


def install(patch):
    for name in ("connect", "connect_ex"):
        patch.setattr(socket.socket, name, guarded(getattr(socket.socket, name)))
