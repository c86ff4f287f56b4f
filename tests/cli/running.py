"""Simulated nodes that already run a project's config."""

import os
import sys

from talm_py.api import talosconfig
from talm_py.yamltree import reader
from tests.sim import support


def add(
    project, lab, name="cp1", facts="single-nic", role="controlplane", version="v1.12", listen="127.0.0.1:0"
):
    """The node, whose file names its loopback address."""
    file = project.add_node(name, facts, role, address="127.0.0.1:1")
    config = project.ok("template", "-f", file, "--full").out.encode()
    node = lab.add(support.fixture(facts), version=version, config=config, listen=listen)
    project.replace(file, "127.0.0.1:1", node.address)
    return node


def call(project, node, method, *arguments):
    credentials = talosconfig.credentials(reader.load_data(project.read("talosconfig"), "t"), "t")
    return support.call(support.aim(node, credentials=credentials), method, *arguments)


def patch(project, text, name="change"):
    project.write(f"patches/cluster/{name}.yaml", text)


def stand_in_talosctl(folder, monkeypatch, source):
    """Put a Python script on the PATH under talosctl's name."""
    program = folder / "bin" / "talosctl"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!{sys.executable}\n{source}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
