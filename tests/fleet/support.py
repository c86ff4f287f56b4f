"""A project and its simulated nodes. Every address in it, the nodes' own too, is on loopback."""

import contextlib
import re

from talm_py.sim import invented
from talm_py.talos import contract

QUICK = ("--settle-time", "20ms")
LIVE = "machine: {nodeLabels: {rack: a}}\n"
REBOOT = "machine: {env: {A: b}}\n"
NETWORK = "apiVersion: v1alpha1\nkind: StaticHostConfig\nname: 192.0.2.9\nhostnames: [nas]\n"


def machine(name, number, version="v1.12"):
    made = invented.Machine(name, number, contract.parse(version).default_release)
    return made.disk("sda").nic("eth0").nic("eth1").address("eth0", f"127.0.6.{number}/24", "127.0.6.254")


class Cluster:
    """With `direct`, nodes are dialled at their own address; otherwise as through a tunnel."""

    def __init__(
        self,
        project,
        lab,
        names,
        version,
        *,
        installed=True,
        bootstrap=True,
        direct=False,
        extend=None,
        **timing,
    ):
        self.project, self.lab, self.nodes = project, lab, {}
        for number, name in enumerate(names, 1):
            made = machine(name, number, version)
            found = (extend(made) if extend else made).facts()
            node = self.nodes[name] = lab.add(
                found, listen=f"127.0.6.{number}:0" if direct else "127.0.0.1:0", **timing
            )
            path = project.root.parent / "found.yaml"
            path.write_text(found.dump().replace('node: ""', f'node: "{node.address}"'))
            project.add_node(name, path, "controlplane" if name.startswith("cp") else "worker", node.address)
        if installed:
            project.ok("apply", "-f", "nodes", "-i")
        if installed and bootstrap:
            project.ok("bootstrap", "-f", "nodes")

    def patch(self, text, name="change"):
        self.project.write(f"patches/cluster/{name}.yaml", text)

    def apply(self, *flags):
        return self.project.run("apply", "-f", "nodes", *QUICK, *flags)

    def sent(self):
        return {name: len(node.state().received) for name, node in self.nodes.items()}

    def refuses(self, *flags):
        """The error of an apply that must send nothing."""
        before = self.sent()
        error = self.project.refused("apply", "-f", "nodes", *QUICK, *flags)
        assert self.sent() == before
        return error


class Script:
    """The UI of a script: it keeps what it is told, and has one answer to every question."""

    def __init__(self, answer=False):
        self.answer, self.said, self.questions, self.reported = answer, [], [], None

    def say(self, text):
        self.said.append(text)

    def warn(self, problems):
        self.said += map(str, problems)

    def show(self, text, *, result):
        self.said.append(text)

    def confirm(self, question):
        self.questions.append(question)
        return self.answer

    def progress(self, label, total):
        return contextlib.nullcontext(lambda: None)

    def begin_step(self, name):
        self.said.append(name)

    def track(self, rows):
        self.tracked = rows

    def report(self, rows):
        self.reported = rows


def results(out):
    """The final table's result for each node."""
    rows = [re.split(r" {3,}", line) for line in out.partition("NODE  ")[2].splitlines()[1:]]
    return {row[0]: row[2] for row in rows}


def link(*lines):
    """A patch that replaces eth0's document."""
    return "apiVersion: v1alpha1\nkind: LinkConfig\nname: eth0\n$patch: replace\n" + "".join(
        f"{x}\n" for x in lines
    )
