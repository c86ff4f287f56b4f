"""`template -I --offline` without the key: the same bytes as with it, or a refusal that names the secret."""

import random
import shutil
import subprocess

import pytest

from talm_py.project import nodefile
from talm_py.secrets import age
from tests import harness, judges
from tests.discovery.made_up import Node

FILE = "nodes/cp1.yaml"
RENDER = ("template", "-f", "nodes", "-I", "--offline")
WIREGUARD_KEY = "cGxhbnRlZC13aXJlZ3VhcmQta2V5LTMyLWJ5dGVzISE="
RUNNING = f"""\
version: v1alpha1
machine:
  network:
    interfaces:
      - {{interface: eth0, addresses: [192.0.2.4/24], routes: [{{network: 0.0.0.0/0, gateway: 192.0.2.1}}]}}
      - {{interface: wg0, addresses: [10.9.0.1/24], wireguard: {{privateKey: {WIREGUARD_KEY}}}}}
      - {{interface: wg1, addresses: [10.9.1.1/24], wireguard: {{privateKey: {WIREGUARD_KEY}}}}}
"""
# Some have the spelling of a public text, or are too short to be found in one.
SECRETS = [
    "PLANTED-1",
    "talos",
    "eth0",
    "ab",
    "x",
    "",
    "192.0.2",
    "PLANTED: #'\"é",
    "PLANTED\nline\n",
    "true",
    "007",
]
CARRIED = [
    "S",
    "S or 'none'",
    "'user:' ~ S ~ '@host'",
    "'user:' + S",
    "S | b64enc",
    "S | b64enc | b64dec",
    "('user:' ~ S) | sha256sum",
    "S | upper | trim",
    "S.upper()",
    "S | urlencode",
    "S | default('d')",
    "'%s-%s' % ('a', S)",
    "'%s!' | format(S)",
    "'{}!'.format(S)",
    "['a', S] | join(',')",
    "','.join(['a', S])",
    "'a PLACE b' | replace('PLACE', S)",
    "{'k': S} | to_json | quote",
    "{'k': S} | to_yaml | quote",
    "[S, 'b'] | map('upper') | select | first",
    "[{'n': 2, 'v': 'x'}, {'n': 1, 'v': S}] | sort(attribute='n') | map(attribute='v') | first",
    "{'k': S} | dictsort | first | last",
    "dict(k=S).get('k')",
    "'set' if S else 'unset'",
    "'set' if S != '' and S is string else 'unset'",
    "'yes' if 'one' in Values.app else 'no'",
    "'yes' if 1 < Values.app | length <= 2 else 'no'",
]
DECIDED = [
    "'a' if S == 'prod' else 'b'",
    "'a' if ('x' ~ S) != 'xprod' else 'b'",
    "'a' if S | b64enc == 'cHJvZA==' else 'b'",
    "'a' if 'ro' in S else 'b'",
    "'a' if S in ['prod'] else 'b'",
    "'a' if S > 'm' else 'b'",
    "'a' if S is lower else 'b'",
    "'a' if S.startswith('p') else 'b'",
    "'a' if S | regex_match('^p') else 'b'",
    "'a' if regex_match(S, '^p') else 'b'",
    "'a' if Values.app == {'one': 'prod'} else 'b'",
    "[S] | select('eq', 'prod') | join",
    "[Values.app] | selectattr('one', 'in', ['prod']) | list | length",
    "[S, 'm'] | sort | first",
    "[S, 'test'] | unique | list | length",
    "['prod'].count(S)",
    "{'prod': 'a'}.get(S, 'b')",
    "{'prod': 'a'}[S]",
    "S | length",
    "S | int",
    "S | first",
    "S[:2]",
    "S[0]",
    "(S | sha256sum)[:8]",
    "S.split('o') | first",
    "'%.2s' % S",
    "S | from_yaml",
]


def use(project, *expressions):
    lines = (
        f"    E{at}: {{{{ {each.replace('S', 'Values.app.one')} }}}}\n" for at, each in enumerate(expressions)
    )
    project.write("templates/extra.j2", "---\nmachine:\n  env:\n" + "".join(lines))


def with_extra(project):
    project.write("templates/extra.j2", "")
    project.append(harness.CONTROLPLANE, '{% include "templates/extra.j2" %}\n')
    return project


def clone(project):
    """What git would bring."""
    ignored = shutil.ignore_patterns("secrets.yaml", "talosconfig", "talm.key", "values-secret.yaml")
    folder = project.root.with_name("clone")
    shutil.rmtree(folder, ignore_errors=True)
    return harness.Project(shutil.copytree(project.root, folder, ignore=ignored))


def render_both(project, between=lambda: None):
    """Render with the key and without it, and give the node file."""
    keyless = clone(project)
    project.ok(*RENDER)
    between()
    keyless.ok(*RENDER)
    assert keyless.files() == clone_files(project)
    assert not [name for name, data in keyless.files().items() if b"StandIn" in data or b"PLANTED" in data]
    return keyless.read(FILE)


def clone_files(project):
    private = ("secrets.yaml", "talosconfig", "talm.key", "values-secret.yaml")
    return {name: data for name, data in project.files().items() if name not in private}


def check_random_project(new_project, seed):
    chance = random.Random(seed)
    version, preset = harness.SHAPES[seed % 3], ("generic", "cozystack")[seed % 2]
    encrypted = {"match": {"serial": "S1"}, "role": "system", "encryption": {"passphraseFrom": "luks"}}
    project = with_extra(new_project(version, preset, {"disks": [encrypted]}))
    optional = {
        "certSANs": ["PLANTED.example.com"],
        "manifests": ["https://example.com/PLANTED.yaml"],
        "image": "registry.example.com/PLANTED:v1.14.0",
        "endpoint": "https://planted.example.com:6443",
        "clusterName": "planted",
        "extraApiServerArgs": {"audit-log-path": "/PLANTED"},
        "extraMachineFiles": [{"path": "/var/a", "op": "create", "content": "PLANTED\n"}],
    }
    secrets = {"luks": "PLANTED-luks", "app": {"one": chance.choice(SECRETS), "two": chance.choice(SECRETS)}}
    project.set_secret_values(secrets | dict(chance.sample(sorted(optional.items()), 3)))
    project.write("patches/cluster/a.yaml", "machine: {env: {REF: !ref app.two}}\n")
    project.add_node(facts=Node(disk=False).uplink().disk("sda", serial="S1").file(project))
    use(
        project, *chance.sample([each for each in CARRIED if "first" not in each or secrets["app"]["one"]], 6)
    )
    project.set_values({"timeServers": ["ntp.example.com"]})
    assert "ntp.example.com" in render_both(project)
    assert "PLANTED-luks" in project.ok("template", "-f", FILE, "--full").out


@pytest.mark.sampled
@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(3, 60))]
)
def test_random_projects_give_the_same_bytes(new_project, seed):
    check_random_project(new_project, seed)


@pytest.mark.parametrize("version", harness.SHAPES)
def test_declared_nodes_give_the_same_bytes(new_project, version):
    project = with_extra(new_project(version))
    project.set_secret_values({"luks": "PLANTED-luks", "app": {"one": "cp1"}})
    use(project, "S")
    disk = "{match: {serial: S1}, role: system, encryption: {passphraseFrom: luks}}"
    entry = f"role: controlplane, address: 192.0.2.11/24, link: eth0, values: {{disks: [{disk}]}}"
    project.write("inventory.yaml", f"nodes: {{cp1: {{{entry}}}}}\n")
    written = render_both(project)
    assert "hostname: cp1" in written
    assert 'E0: "***"' in written


@pytest.fixture
def app(project):
    project.set_secret_values({"app": {"one": "prod", "two": "other"}})
    with_extra(project).add_node(facts="single-nic")
    return project


def test_what_only_carries_a_secret_is_masked_and_filled_in(app):
    use(app, *CARRIED)
    written = harness.documents(render_both(app))["v1alpha1"]["machine"]["env"]
    assert list(written.values()) == ["***"] * (len(CARRIED) - 4) + ["set", "set", "yes", "yes"]
    assert app.full()["v1alpha1"]["machine"]["env"]["E2"] == "user:prod@host"


@pytest.mark.exhaustive
def test_what_decides_by_a_secret_is_refused_by_name(app):
    keyless = clone(app)
    for expression in DECIDED:
        use(keyless, expression)
        said = keyless.refused(*RENDER)
        assert "templates/extra.j2:4: this needs the key" in said, expression
        assert "`app.one` (values-secret.encrypted.yaml:2)" in said, expression
    use(app, DECIDED[0])
    app.ok(*RENDER)
    assert "E0: a" in app.read(FILE)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "text",
    [
        "machine:\n  env:\n    {{ Values.app.one }}: a\n",
        "machine:\n  kubelet:\n    extraConfig:\n      a: {{ Values.app.one | nindent(8) }}\n",
        "machine:\n  env:\n{% for c in Values.app.one %}\n    {{ c }}: a\n{% endfor %}\n",
        "{{ Values.app.one }}\n",
        "machine: {}\n{{ Values.app.one }}\n",
    ],
)
def test_a_secret_that_shapes_the_output_is_refused(app, text):
    app.write("templates/extra.j2", f"---\n{text}")
    assert "`app.one`" in clone(app).refused(*RENDER)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({"floatingIP": "192.0.2.99"}, "floatingIP"),
        ({"podSubnets": ["10.99.0.0/16"]}, "podSubnets[0]"),
        ({"network": {"linkIdentity": "mac"}}, "network.linkIdentity"),
        ({"manifests": ["manifests/a.yaml"]}, "manifests[0]"),
    ],
)
def test_a_secret_that_discovery_reads_is_refused(project, values, name):
    project.write("manifests/a.yaml", "{apiVersion: v1, kind: Namespace}\n")
    project.set_secret_values(values)
    project.add_node(facts="single-nic")
    keyless = clone(project)
    assert f"the secret `{name}`" in keyless.refused(*RENDER)
    assert f"the secret `{name}`" in keyless.ok("validate").err


def test_a_patch_that_needs_the_key_does_not_hold_up_the_node_file(app):
    app.write("patches/cluster/a.yaml.j2", "machine: {env: {A: {{ Values.app.one | length | quote }} }}\n")
    app.set_values({"timeServers": ["ntp.example.com"]})
    assert "ntp.example.com" in render_both(app)
    assert "patches/cluster/a.yaml.j2:1: this needs the key" in clone(app).ok(*RENDER).err


def test_sealed_facts_keep_their_ciphertexts(new_project):
    project = new_project("v1.11")
    project.add_node(facts=Node().uplink().running(RUNNING).file(project))
    recorded = project.read("facts/cp1.yaml")
    assert recorded.count(age.PREFIX) == 2
    project.set_values({"timeServers": ["ntp.example.com"]})
    assert render_both(project).count('privateKey: "***"') == 2
    assert project.read("facts/cp1.yaml") == recorded


def test_sops_files_with_texts_numbers_and_switches(project, monkeypatch):
    project.write("v.yaml", "app: {one: PLANTED, pods: 250, zero: 0, 'yes': true, 'no': false, empty: ''}\n")
    project.replace("Chart.yaml", "valueFiles: []", "valueFiles: [v.yaml]")
    recipient = project.read("talm.key").split("public key: ")[1].split()[0]
    command = [judges.program("sops"), "--encrypt", "--in-place", "--age", recipient, project.root / "v.yaml"]
    subprocess.run(command, check=True, capture_output=True)
    key = str(project.root / "talm.key")
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", key)
    with_extra(project).add_node(facts="single-nic")
    project.write("templates/extra.j2", "---\nmachine:\n  kubelet:\n    extraConfig: {{ Values.app }}\n")
    written = harness.documents(render_both(project, lambda: monkeypatch.delenv("SOPS_AGE_KEY_FILE")))
    masked = {"one": "***", "pods": "***", "zero": "***", "yes": True, "no": False, "empty": ""}
    assert written["v1alpha1"]["machine"]["kubelet"]["extraConfig"] == masked
    for expression, name in [("Values.app.pods - 1", "pods"), ("Values.app.zero or 5", "zero")]:
        use(project, expression)
        assert f"`app.{name}`" in project.refused(*RENDER)


def test_a_real_secret_stays_masked_beside_a_stand_in(app):
    app.write("v.yaml", "locked: ENC[AES256_GCM,data:AAAAAAAA,iv:AA==,tag:AA==,type:str]\n")
    app.replace("Chart.yaml", "valueFiles: [", "valueFiles: [v.yaml, ")
    use(app, "S", "Values.locked")
    app.ok(*RENDER)
    assert harness.documents(app.read(FILE))["v1alpha1"]["machine"]["env"] == {"E0": "***", "E1": "***"}


def test_an_edit_is_carried_over_unless_it_would_bring_a_stand_in(app):
    app.replace(FILE, "  type: controlplane\n", "  type: controlplane\n  sysctls: {vm.swappiness: '7'}\n")
    assert "vm.swappiness" in render_both(app).partition("your own patches")[2]
    app.write("templates/extra.j2", "---\nmachine:\n  certSANs: [gone.example.com]\n")
    app.write("patches/cluster/a.yaml.j2", "machine: {certSANs: [{{ Values.app.one }}]}\n")
    app.ok(*RENDER)
    app.replace(FILE, "gone.example.com", "other.example.com")
    assert "also holds a secret" in clone(app).refused(*RENDER)


def test_a_file_with_the_masks_of_a_chance_likeness_is_up_to_date(project):
    project.set_secret_values({"user": "eth0"})
    project.add_node(facts="single-nic")
    sent = project.full()
    file = nodefile.parse(project.read(FILE), FILE)
    project.write(FILE, file.with_generated(file.body.replace("name: eth0", 'name: "***"')).text())
    assert project.full() == sent
    project.ok("template", "--check")
    clone(project).ok("template", "--check")


@pytest.mark.parametrize("size", [0, 1, 65535, 65536, 65537, 140_000])
def test_an_envelope_shows_its_size(size):
    assert age.size_of(age.read_key(age.new_key_file(), "key").encrypt("x" * size)) == size
    assert age.size_of(f"{age.PREFIX}AAAA]") is None
