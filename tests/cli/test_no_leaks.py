"""Plant secrets everywhere, run every command, and scan all that is printed and written."""

import base64
import json
import re
import subprocess

import pytest

from talm_py.cli import main
from talm_py.machine import facts
from talm_py.yamltree import nodes, reader
from tests import harness, judges
from tests.discovery.made_up import Node

PLANTED = {
    "registry": {"password": "PLANTEDpassword"},
    "token": 'PLANTEDtök"en&<x>',
    "passphrase": "PLANTEDpassphrase",
    "address": "2001:0DB8:5EC::77/64",
    "extraMachineFiles": [{"path": "/var/a", "op": "create", "content": "line one\nPLANTEDcontent\n"}],
}
TEMPLATE = """\
---
machine:
  env:
    LONGER: {{ "https://user:" ~ Values.token | urlencode ~ "@example.com" }}
    ENCODED: {{ ("user:" ~ Values.registry.password) | b64enc }}
    TWICE: {{ Values.registry.password | b64enc | b64enc }}
  files:
    - path: /var/b
      op: create
      content: |
        {{ {"p": Values.token} | tojson }}
    - {path: /var/c, op: create, content: {{ (Values.token | e ~ Values.token | quote) | quote }} }
# a comment with {{ Values.registry.password }}
cluster: {}
"""
PATCH = """\
apiVersion: v1alpha1
kind: RegistryAuthConfig
name: a.example.com
username: robot
password: !ref registry.password
---
apiVersion: v1alpha1
kind: DummyLinkConfig
name: dummy1
addresses: [{address: !ref address}]
---
cluster:
  inlineManifests:
    - name: s
      contents: !yaml {apiVersion: v1, kind: Secret, stringData: {a: !ref token}}
"""
PLAIN_FILES = ("secrets.yaml", "talosconfig", "kubeconfig", "talm.key", "values-secret.yaml")
FILE = "nodes/n1.yaml"


def machine():
    return Node(disk=False).uplink().disk("sda", serial="S1")


def needles(project):
    bundle = reader.load_map(project.read("secrets.yaml"), "secrets")
    found = [leaf.text for path, leaf in nodes.leaves(bundle) if path[-1] not in ("crt", "id")]
    # The middle of a key is its own; its ends are the same in every PEM file.
    keys = [text for text in found if len(text) > 100]
    pieces = [key[len(key) // 2 - 12 : len(key) // 2 + 12] for key in keys]
    pieces += [base64.b64decode(key).decode().splitlines()[1][-20:] for key in keys]
    return [
        "PLANTED",
        "db8:5ec",
        "DB8:5EC",
        project.read("talm.key").split()[-1],
        *pieces,
        *set(found) - set(keys),
    ]


def decodings(text):
    yield text
    for run in re.findall(r"[A-Za-z0-9+/]{16,}", text):
        yield from decodings(base64.b64decode(run[: len(run) // 4 * 4]).decode("latin-1"))


def leaks(text, wanted):
    return [needle for needle in wanted for each in decodings(text) if needle in each]


@pytest.fixture
def planted(project):
    project.set_secret_values(PLANTED)
    project.set_values(
        {
            "disks": [
                {
                    "match": {"device": "/dev/sda"},
                    "role": "system",
                    "encryption": {"passphraseFrom": "passphrase"},
                }
            ]
        }
    )
    project.append(harness.CONTROLPLANE, TEMPLATE)
    project.write("patches/cluster/a.yaml", PATCH)
    return project


def test_no_command_shows_a_secret(planted, lab):
    project, wanted, seen = planted, needles(planted), {}
    node = lab.add(facts.parse(machine().text(), "facts"))

    def run(*arguments, code=0):
        result = project.run(*arguments)
        assert result.code == code, result.err
        seen.setdefault(arguments[0], []).append(result)
        assert leaks(result.out + result.err, wanted) == [], arguments
        committed = {name: data.decode() for name, data in project.files().items() if name not in PLAIN_FILES}
        assert {name: found for name, text in committed.items() if (found := leaks(text, wanted))} == {}, (
            arguments
        )

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(
            [judges.program("git"), *identity, *arguments], cwd=project.root, check=True, capture_output=True
        )

    run("discover", "--nodes", node.address, "-i", "-t", harness.CONTROLPLANE)
    sent = project.ok("template", "-f", FILE, "--full").out
    assert {"PLANTED", "db8:5ec"} <= set(leaks(sent, wanted)), "the scan must be able to find something"
    git("init"), git("add", "-A"), git("commit", "-m", "start")
    for flags in (["-i"], ["-i", "--debug"], ["--check"], ["-I", "--offline"]):
        run("template", "-f", FILE, *flags)
    for command in (
        ["validate"],
        ["explain", "-f", FILE],
        ["explain", "-f", FILE, "--refs"],
        ["disks"],
        ["schematic"],
    ):
        run(*command), run(*command, "-o", "json")
    (
        run("apply", "-f", FILE, "-i", "--dry-run"),
        run("apply", "-f", FILE, "-i", "--debug"),
        run("apply", "-f", FILE, "-i"),
    )
    assert node.state().active.decode() == sent
    (
        run("bootstrap", "-f", FILE),
        run("kubeconfig", "-f", FILE),
        run("talosconfig"),
        run("status", "-o", "json"),
    )
    run("template", "-f", FILE, "-I"), run("get", "machineconfig", "-f", FILE, "-o", "yaml")

    project.set_secret_values(json.loads(json.dumps(PLANTED).replace("PLANTED", "PLANTEDnew")))
    for flags in ([], ["-o", "json"], ["--against", "HEAD"], ["--against", "HEAD", "-o", "json"]):
        run("diff", *flags, code=3)
    run("apply", "-f", FILE, "--dry-run"), run("apply", "-f", FILE, "--mode", "no-reboot", code=1)
    run("apply", "-f", FILE, "--yes"), run("reboot", "-f", FILE, "--yes"), run("upgrade", "-f", FILE, "--yes")
    run("migrate", "--to", "v1.13", "--dry-run"), run("init", "--update"), run("init", "--decrypt")

    project.write(
        "patches/cluster/b.yaml", "machine:\n  install: {wipe: !ref token}\n  certSANs: {a: !ref token}\n"
    )
    run("validate", code=1), run("template", "-f", FILE, "--offline", code=1)
    project.write("patches/cluster/b.yaml", "")
    run("reset", "-f", FILE, "--yes")
    # These print a whole config because they are asked to, or open no project; `import` has its own scan.
    assert set(main.COMMANDS) - set(seen) == {"machineconfig", "import", "sim", "demo", "completion"}


def test_a_secret_left_out_of_a_node_file_is_put_back_around_an_edit(planted):
    planted.add_node("n1", machine().file(planted))
    sent = planted.full(FILE)
    planted.replace(FILE, "hostname: n1", "hostname: other")
    assert planted.full(FILE) == sent | {"HostnameConfig": sent["HostnameConfig"] | {"hostname": "other"}}
    planted.replace(FILE, "path: /var/b", "path: /var/z")
    assert "a secret was left out here" in planted.refused("template", "-f", FILE, "--full")


def test_a_secret_typed_into_a_node_file_is_named_and_not_printed(project):
    file = project.add_node()
    project.append(
        file, "apiVersion: v1alpha1\nkind: RegistryAuthConfig\nname: a\nusername: u\npassword: PLANTEDtyped\n"
    )
    printed = project.ok("template", "-f", file, "--offline")
    assert "PLANTED" not in printed.out + printed.err
    assert "written in the clear" in printed.err
    project.write(file, printed.out)
    assert "the mask of a secret" in project.refused("template", "-f", file, "--full")
