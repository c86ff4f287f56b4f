"""Network namespaces that have no name.

Only a file descriptor holds each one, so no other process meets it, and the kernel removes it however we end.
"""

import contextlib
import ctypes
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

LIBC = ctypes.CDLL(None, use_errno=True)
CLONE_NEWNET = 0x40000000
CURRENT = "/proc/thread-self/ns/net"


def find_obstacle():
    """Return why the judge cannot run here, or None."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "the kernel judge needs root on Linux"
    for program, package in (("ip", "iproute2"), ("nft", "nftables")):
        if not shutil.which(program):
            return f"the kernel judge needs {program}, from {package}"
    try:
        Namespace().close()
    except PermissionError:
        return "the kernel judge needs the right to make network namespaces"
    return None


def _call_libc(name, *args):
    if getattr(LIBC, name)(*args):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


@contextlib.contextmanager
def _coming_back():
    home = os.open(CURRENT, os.O_RDONLY)
    try:
        yield
    finally:
        _call_libc("setns", home, CLONE_NEWNET)
        os.close(home)


def _is_settled(link, links):
    if link["ifname"] == "lo":
        return True
    if "LOWER_UP" not in link["flags"]:
        return link["operstate"] != "UP"
    in_running_bridge = any(each["ifname"] == link.get("master") and "UP" in each["flags"] for each in links)
    if in_running_bridge and link["linkinfo"]["info_slave_data"]["state"] != "forwarding":
        return False
    has_link_local = any(address["scope"] == "link" for address in link["addr_info"])
    is_tentative = any(address.get("tentative") for address in link["addr_info"])
    # A bridge that has never had a port keeps the state UNKNOWN.
    return link["operstate"] in ("UP", "UNKNOWN") and has_link_local and not is_tentative


class Namespace:
    """A new, empty network namespace."""

    def __init__(self):
        with _coming_back():
            _call_libc("unshare", CLONE_NEWNET)
            self._fd = os.open(CURRENT, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"

    def close(self):
        """Let the kernel remove the namespace, with all that is in it."""
        os.close(self._fd)

    @contextlib.contextmanager
    def _entered(self):
        with _coming_back():
            _call_libc("setns", self._fd, CLONE_NEWNET)
            yield

    def _run(self, command, text):
        with self._entered():
            return subprocess.run(
                command, input=text, capture_output=True, text=True, timeout=60, check=False
            )

    def ip(self, commands, refusals=(), family=None):
        """Run commands of `ip` in one batch. Any error but the kernel's listed `refusals` is raised."""
        if not commands:
            return ""
        options = ["-json", "-details", "-force", *([f"-{family}"] if family else [])]
        done = self._run(["ip", *options, "-batch", "-"], "\n".join(commands) + "\n")
        expected = ("Command failed", *refusals)
        errors = [line for line in done.stderr.splitlines() if not any(text in line for text in expected)]
        if errors or (done.returncode and not refusals):
            raise RuntimeError("\n".join([*commands, done.stderr]))
        return done.stdout

    def change(self, commands=(), refusals=()):
        """Run commands of `ip`, and wait for what the kernel does of them in the background.

        Returns the links with their addresses, as `ip` describes them.
        """
        deadline = time.monotonic() + 30
        while True:
            links = json.loads(self.ip([*commands, "address show"], refusals).splitlines()[-1])
            pending = [link["ifname"] for link in links if not _is_settled(link, links)]
            if not pending:
                return links
            if time.monotonic() > deadline:
                raise TimeoutError(f"these links do not settle: {pending}")
            # Asking for one link makes the kernel handle its pending change of carrier at once.
            commands = [f"link show dev {name}" for name in pending]

    def read_routes(self, family):
        """Return one family's routes in all tables, as `ip` describes them."""
        return json.loads(self.ip(["route show table all"], family=family))

    def describe(self):
        """Return the addresses, routes and routing rules, for a person to read."""
        views = ("-brief address", "-4 route show table all", "-6 route show table all", "-4 rule", "-6 rule")
        lines = [line for view in views for line in self._run(["ip", *view.split()], "").stdout.splitlines()]
        return "".join(
            f"{line}\n" for line in lines if not re.search("(table|lookup) (local|main|default)", line)
        )

    def nft(self, ruleset):
        """Replace the namespace's nftables rules."""
        done = self._run(["nft", "-f", "-"], f"flush ruleset\n{ruleset}")
        if done.returncode:
            raise RuntimeError(f"{ruleset}\n{done.stderr}")

    def set_sysctls(self, settings):
        """Write settings under /proc/sys/net. Those of bridges exist only once br_netfilter is loaded."""
        with self._entered():
            for name, value in settings.items():
                path = Path("/proc/sys/net", name)
                if path.exists() or not name.startswith("bridge/"):
                    path.write_text(str(value))

    def open_socket(self, family, kind=socket.SOCK_STREAM, protocol=0):
        """Return a socket that belongs to this namespace, for IP version `family`."""
        with self._entered():
            return socket.socket(socket.AF_INET if family == 4 else socket.AF_INET6, kind, protocol)

    def listen(self, family, port):
        """Return a socket that listens on all of the namespace's addresses of one IP version."""
        with self._entered():
            return socket.create_server(("", port), family=socket.AF_INET if family == 4 else socket.AF_INET6)
