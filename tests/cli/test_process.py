"""The program as a process: limits, full disks, kills, signals, pipes and other runs."""

import os
import resource
import signal
import socket
import subprocess
import sys

import pytest

from talm_py.project import files
from tests import judges

FILE = "nodes/cp1.yaml"
PROGRAM = [sys.executable, "-m", "talm_py"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(judges.ROOT)}
REFRESH = ["template", "-f", FILE, "-I", "--offline"]
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


def start(project, arguments, limits=(), program=PROGRAM, **options):
    def restrict():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored
        for which, limit in limits:
            resource.setrlimit(which, (limit, limit))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(
        [*program, *arguments], cwd=project.root, env=ENVIRONMENT, text=True, preexec_fn=restrict, **pipes
    )


def finish(process):
    _, error = process.communicate(timeout=60)
    return process.returncode, error


@pytest.fixture
def node(project):
    project.add_node()
    return project


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("patches/cluster/a.yaml", BOMB),
        ("values.yaml", "a: " + "[" * 100_000),
        ("facts/cp1.yaml", "#" * 17_000_000),
        (
            "patches/cluster/a.j2",
            "{% for a in range(99999) %}{% for b in range(99999) %}aaaaaaaaaaaaaaaa{% endfor %}{% endfor %}",
        ),
        (
            "patches/cluster/a.j2",
            "{% set n = namespace(s='a') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        ),
    ],
    ids=["aliases", "nesting", "size", "output", "doubling"],
)
def test_past_a_limit_input_is_refused_within_caps(node, name, text):
    node.write(name, text)
    caps = [(resource.RLIMIT_AS, 2**30), (resource.RLIMIT_CPU, 20)]
    code, error = finish(start(node, ["template", "-f", FILE, "--full"], caps))
    assert code == 1
    assert error.startswith(f"error: {name}")
    assert "over the limit" in error
    assert "\nhint: " in error


def test_a_full_disk_changes_nothing(node):
    node.set_values({"certSANs": ["new.example.com"]})
    before = node.files()
    code, error = finish(start(node, REFRESH, [(resource.RLIMIT_FSIZE, 500)]))
    assert (code, node.files()) == (1, before)
    assert f"{FILE}: cannot write the file" in error


def test_a_second_writer_is_refused(node):
    with files.locked(node.root):
        code, error = finish(start(node, REFRESH))
    assert code == 1
    assert "another talm-py is changing this project" in error


def test_a_closed_pipe_ends_quietly(node):
    reading, writing = os.pipe()
    os.close(reading)
    process = start(node, ["explain", "-f", FILE], stdout=writing)
    os.close(writing)
    assert finish(process) in ((1, ""), (141, ""))


def test_ctrl_c_ends_quietly(node):
    before = node.files()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        process = start(node, [*REFRESH[:-1], "-i", "--nodes", f"127.0.0.1:{silent.getsockname()[1]}"])
        with silent.accept()[0]:
            process.send_signal(signal.SIGINT)
            code, error = finish(process)
    assert (code, error.strip(), node.files()) == (130, "", before)


def test_composing_offline_imports_nothing_that_dials(project):
    project.add_node("cp1")
    traced = [sys.executable, "-X", "importtime", *PROGRAM[1:]]
    process = start(project, ["template", "-f", FILE, "--offline", "--full"], program=traced)
    imported = {line.rpartition("|")[2].strip() for line in process.communicate()[1].splitlines()}
    assert (process.returncode, "jinja2" in imported) == (0, True)
    assert not imported & {"asyncio", "grpclib", "subprocess", "talm_py.api", "talm_py.compose.refresh"}


@pytest.mark.parametrize("completing", [False, True])
def test_help_and_completion_import_nothing_slow(completing):
    asked = (
        {"_TALM_PY_COMPLETE": "bash_complete", "COMP_WORDS": "talm-py te", "COMP_CWORD": "1"}
        if completing
        else {}
    )
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"],
        env=ENVIRONMENT | asked,
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "template" in done.stdout
    assert "click" in imported
    assert not imported & {"jinja2", "grpclib", "google", "cryptography", "pyrage", "yaml", "rich", "celpy"}
