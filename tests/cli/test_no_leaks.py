"""Plant secrets everywhere, run every command, and scan all that is printed and written."""

import base64
import json
import re
import shutil
import subprocess

import pytest

from talm_py.cli import main
from talm_py.machine import facts
from talm_py.yamltree import nodes, reader
from tests import harness, judges
from tests.cli import running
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
# Credentials that nothing marks as secret but their looks, typed in the clear. N tells two versions apart.
APPARENT = """\
machine:
  env:
    DB_PASSWORD: LOOKS-env-N
    https_proxy: http://robot:LOOKS-url-N@proxy.example
    PASSWORD_MIN_LENGTH: "8"
    ADMIN_PASSWORD: kubernetes
  install: {grubUseUKICmdline: false, extraKernelArgs: [iscsi.password=LOOKS-kernel-N]}
  files:
    - {path: /var/app.ini, op: create, content: "[db]\\nuser = readable\\npassword = LOOKS file N\\n"}
  pods:
    - spec: {containers: [{name: a, env: [{name: API_TOKEN, value: LOOKS}]}]}
cluster:
  apiServer: {extraArgs: {webhook-token: LOOKS-flag-N}}
  extraManifests: [https://example.com/a.yaml]
  extraManifestHeaders:
    X-Any: LOOKS
  inlineManifests:
    - name: typed
      contents: |
        kind: Secret
        stringData:
          a: LOOKS manifest N
---
apiVersion: v1alpha1
kind: ExtensionServiceConfig
name: tailscale
environment: [TS_AUTHKEY=LOOKS-service-N, "TS_EXTRA_ARGS=--authkey LOOKS"]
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
    decoded = "\0".join(decodings(text))
    return [needle for needle in wanted if needle in decoded]


def commit(project):
    git = [judges.program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "-A"], ["commit", "-m", "start"]):
        subprocess.run([*git, *arguments], cwd=project.root, check=True, capture_output=True)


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


@pytest.mark.exhaustive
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

    run("discover", "--nodes", node.address, "-i", "-t", harness.CONTROLPLANE)
    sent = project.ok("template", "-f", FILE, "--full").out
    assert {"PLANTED", "db8:5ec"} <= set(leaks(sent, wanted)), "the scan must be able to find something"
    commit(project)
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
    run("sync", "--dry-run", code=3), run("sync", "--dry-run", "-o", "json", code=3)
    for command in ("apply", "reboot", "upgrade", "sync"):
        run(command, "-f", FILE, "--yes", "--settle-time", "50ms")
    run("migrate", "--to", "v1.13", "--dry-run"), run("init", "--update"), run("init", "--decrypt")
    project.write("tests/a.yaml", "values: {address: 198.51.100.7/24}\n")
    run("lint", code=1), run("lint", "--set", "address=198.51.100.7/24")
    run("test", "--update"), run("schema", "export", "--point")

    project.write(
        "patches/cluster/b.yaml", "machine:\n  install: {wipe: !ref token}\n  certSANs: {a: !ref token}\n"
    )
    run("validate", code=1), run("template", "-f", FILE, "--offline", code=1)
    project.write("patches/cluster/b.yaml", "")
    run("backup", "-o", project.root.parent / "etcd.age")
    run("remove", "n1", "--yes", code=1), run("replace", "n1", "--yes", code=1)
    run("reset", "-f", FILE, "--yes")

    shared = harness.Project(project.root.parent / "site")
    shared.write("Chart.yaml", "name: site\nversion: 1.0.0\n")
    shared.write("patches/cluster/a.yaml", "machine: {nodeAnnotations: {site: !ref token}}\n")
    project.append("Chart.yaml", "dependencies: [{name: site, repository: 'file://../site'}]\n")
    secret = json.loads(json.dumps(PLANTED).replace("PLANTED", "PLANTEDnew"))
    project.set_secret_values(secret | {"site": {"token": secret["token"]}})
    run("dependency", "update", "--dry-run", "-o", "json"), run("dependency", "update")
    assert all("nodeAnnotations.site" in each.out for each in seen["dependency"])
    run("package", ".", code=1)
    run(
        "push",
        shutil.make_archive(project.root, "gztar", project.root.parent, project.root.name),
        "oci://127.0.0.1:1",
        code=1,
    )
    assert "a chart cannot hold" in seen["push"][0].err
    # These print a whole config because they are asked to, or open no project; `import` has its own scan,
    # and so has `manifests`, which needs Kubernetes.
    assert set(main.COMMANDS) - set(seen) == {
        "machineconfig",
        "import",
        "manifests",
        "sim",
        "demo",
        "completion",
    }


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


def apparent(version):
    return re.sub(r"\bN\b", str(version), APPARENT)


@pytest.mark.exhaustive
def test_no_command_shows_what_only_looks_like_a_secret(project, lab):
    project.write("patches/cluster/a.yaml.j2", apparent(1))
    running.add(project, lab)
    commit(project)
    project.write("patches/cluster/a.yaml.j2", apparent(2))
    project.write("patches/nodes/cp1/b.yaml", "machine: {env: {DB_PASSWORD: LOOKS-above-3}}\n")
    file = ("-f", "nodes/cp1.yaml")
    assert project.ok("template", *file, "--full").out.count("LOOKS") == APPARENT.count("LOOKS")
    for *arguments, code in [
        ("explain", *file, 0),
        ("explain", *file, "-o", "json", 0),
        ("diff", 3),
        ("diff", "--against", "HEAD", "-o", "json", 3),
        ("apply", *file, "--dry-run", 0),
        ("apply", *file, "--debug", 0),
        ("get", "machineconfig", *file, "-o", "yaml", 0),
    ]:
        result = project.run(*arguments)
        assert result.code == code, result.err
        assert "***" in result.out and "LOOKS" not in result.out + result.err, arguments
    explained = project.ok("explain", *file).out
    assert 'machine.env.ADMIN_PASSWORD: "***"' in explained
    for readable in ('PASSWORD_MIN_LENGTH: "8"', "user = readable", "robot:***@proxy", "node.kubernetes.io"):
        assert readable in explained
    assert "LOOKS-env-2" in project.ok("explain", *file, "machine.env", "--show-secrets").out


def test_migrate_does_not_show_what_only_looks_like_a_secret(new_project):
    project = new_project("v1.13")
    project.add_node(facts="single-nic")
    project.write("patches/cluster/a.yaml", apparent(1))
    result = project.ok("migrate", "--to", "v1.14", "--dry-run")
    assert "DB_PASSWORD: ***" in result.out
    assert "LOOKS" not in result.out + result.err


def test_the_output_of_a_broken_template_is_masked_by_its_looks(project):
    project.append(harness.CONTROLPLANE, f"---\n{apparent(1)}a: b: c\n")
    result = project.render(machine().file(project), "--debug")
    assert "a: b: c" in result.out
    assert "LOOKS" not in result.out + result.err


def test_what_only_looks_like_a_secret_does_not_change_a_node_file(project):
    typed = "machine:\n  env:\n    # was made-up-value-71\n    DB_PASSWORD: made-up-value-71\n"
    project.append(harness.CONTROLPLANE, f"---\n{typed}")
    files = [project.add_node(name, machine().file(project)) for name in ("n1", "n2")]
    project.ok("template", "-f", "nodes/", "--offline", "--check")
    assert all(project.read(file).count("made-up-value-71") == 2 for file in files)


@pytest.mark.parametrize(
    ("setting", "code"),
    [("DB_PASSWORD: made-up-value-71", 1), ("TLS_SECRET: prod-eu1-tls, BUILD: 8f3kd92hfk20dk3ls02kdm", 0)],
)
def test_validate_warns_only_of_what_can_hardly_be_anything_but_a_secret(project, setting, code):
    project.add_node(facts="single-nic")
    running.patch(project, f"machine: {{env: {{{setting}}}}}")
    result = project.run("validate", "--strict")
    assert (result.code, "change.yaml:1: a secret is written in the clear" in result.err) == (
        code,
        bool(code),
    )
    assert "made-up" not in result.err


def test_a_printed_node_file_cannot_be_sent_with_a_mask_inside_a_text(project):
    file = project.add_node(facts="single-nic")
    project.append(file, "machine:\n  env:\n    https_proxy: http://robot:made-up-value-71@proxy.example\n")
    project.write(file, project.ok("template", "-f", file, "--offline").out)
    assert "made-up" not in project.read(file)
    assert "the mask of a secret" in project.refused("template", "-f", file, "--full")


def test_three_asterisks_in_a_patch_s_file_are_no_mask(project):
    file = project.add_node(facts="single-nic")
    running.patch(project, "machine: {files: [{path: /var/a, op: create, content: 'password = ***'}]}")
    assert "password = ***" in project.ok("template", "-f", file, "--full").out
    project.ok("validate", "--strict")
