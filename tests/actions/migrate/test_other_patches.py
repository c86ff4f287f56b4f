"""References that change their form, JSON6902 patches and `.j2` patches."""

import json

import pytest

from talm_py.talos import bundle
from tests import harness, judges
from tests.actions.migrate.helpers import FILE, changed_settings, loaded, migrated, settled
from tests.talos import samples

TLS = """\
machine:
  registries:
    config:
      r.lan:
        tls: {ca: !ref tls.crt, clientIdentity: !ref tls}
  time:
    disabled: !ref offline
"""
ADMISSION = "/cluster/apiServer/admissionControl"


@pytest.mark.exhaustive
def test_a_reference_to_base64_gives_pem_and_its_secret_stays_encrypted(old):
    secrets = bundle.generate(rsa_service_account=False)
    old.set_secret_values({"tls": {key: secrets.get(f"certs.os.{key}") for key in ("crt", "key")}})
    old.set_values({"offline": True})
    old.write(FILE, TLS)
    alone = old.ok("migrate", "-c", FILE, "--to", "v1.12").out
    dry, done = (old.ok("migrate", "--to", "v1.12", *flags) for flags in (["--dry-run"], []))
    assert changed_settings(done.out) == set()
    assert old.read(FILE) == alone
    assert "key: !ref tls.key | pem\n" in alone
    full = old.full()
    assert full["RegistryTLSConfig/r.lan"]["clientIdentity"]["key"] == secrets.pem("certs.os.key")
    assert full["TimeSyncConfig"]["enabled"] is False
    old.talosctl_accepts(old.ok("template", "-f", "nodes/cp1.yaml", "--full").out)
    explained = old.ok("explain", "-f", "nodes/cp1.yaml", "RegistryTLSConfig").out
    shown = "".join(
        [
            *dry[1:],
            *done[1:],
            explained,
            *(data.decode() for name, data in old.files().items() if name != "secrets.yaml"),
        ]
    )
    for name in ("certs.os.crt", "certs.os.key"):
        assert secrets.pem(name).splitlines()[1] not in shown
        assert secrets.get(name) not in shown
    old.forget_secrets()
    old.ok("template", "--check", "-f", "nodes")


@pytest.mark.parametrize("reference", ["endpoint | not", "podSubnets | pem", "endpoint | upper"])
def test_a_filter_that_does_not_fit_is_refused(old, reference):
    old.write(FILE, f"machine:\n  env:\n    A: !ref {reference}\n")
    assert f"{FILE}:3: !ref {reference}: this filter does not fit" in old.refused(
        "template", "-f", "nodes/cp1.yaml", "--full"
    )


def add(path, value, op="add"):
    return {"op": op, "path": path, "value": value}


def remove(path):
    return {"op": "remove", "path": path}


@pytest.mark.sampled
@pytest.mark.parametrize(
    "operations",
    [
        [add("/machine/sysctls", {"a": "1"}), add("/machine/sysctls/b", "2"), remove("/machine/sysctls/a")],
        [add("/machine/certSANs/-", "a.lan"), add("/cluster/apiServer/certSANs/-", "b.lan")],
        [add("/machine/nodeLabels/a~1b", ""), add("/machine/install/wipe", True, "replace")],
        [remove(ADMISSION), remove("/machine/features/kubePrism")],
        [remove(f"{ADMISSION}/0")],
        [add(f"{ADMISSION}/0/configuration/exemptions/namespaces/-", "storage")],
        [add(f"{ADMISSION}/0/configuration/defaults/enforce", "privileged", "replace")],
        [
            add("/cluster/network/podSubnets", ["10.1.0.0/16"], "replace"),
            add("/cluster/network/cni", {"name": "none"}),
        ],
        [add("/machine/kubelet/image", "", "replace")],
        [add("/cluster/proxy", {"disabled": True}), add("/cluster/apiServer/certSANs", ["c.lan"], "replace")],
        [remove("/cluster/apiServer/certSANs"), add("/cluster/apiServer/certSANs", ["c.lan"])],
        [add("/machine/time", {"servers": ["a.lan"]}), add("/machine/time/servers/1", "b.lan")],
    ],
)
def test_a_json_patch_becomes_the_merge_that_gives_what_talosctl_made_of_it(tmp_path, operations):
    base = tmp_path / "base.yaml"
    base.write_text(samples.generated("v1.11", "controlplane").dump())
    result = migrated(tmp_path, json.dumps(operations), "v1.12")
    assert result.code == 0, result.err
    judged = judges.talosctl("machineconfig", "patch", base, "-p", json.dumps(operations))
    assert judged.returncode == 0, judged.stderr
    wanted = migrated(tmp_path, judged.stdout, "v1.12").out
    base.write_text(migrated(tmp_path, base.read_text(), "v1.12").out)
    if "talosctl lacks" in result.err:
        merged = harness.run("machineconfig", "patch", base, "-p", result.out).out
    else:
        merged = judges.talosctl("machineconfig", "patch", base, "-p", result.out).stdout
    assert harness.documents(loaded(merged, "v1.12").dump()) == harness.documents(
        loaded(wanted, "v1.12").dump()
    )


@pytest.mark.parametrize(
    ("operations", "reason"),
    [
        ([add("/machine/network/interfaces/0/mtu", 9000)], "a list that another file writes"),
        ([add("/cluster/apiServer/certSANs/0", "first.lan")], "restate a list"),
        ([add("/machine/certSANs/-", "a.lan"), {"op": "move", "path": "/a", "from": "/b"}], "only `add`"),
        ([add("/machine/netwrk", {})], "unknown key"),
        (["text"], "needs `op`"),
    ],
)
def test_a_json_patch_with_no_merge_form_is_refused(tmp_path, operations, reason):
    result = migrated(tmp_path, json.dumps(operations), "v1.12")
    assert (result.code, result.out) == (1, "")
    assert "in.yaml:1" in result.err
    assert reason in result.err


def test_json_patches_of_a_project_keep_their_comments_references_and_format(old):
    old.set_secret_values({"token": "hunter2-hunter2"})
    old.write(
        FILE,
        "# The tunnel is in the way.\n- {op: add, path: /machine/network/interfaces/0/mtu, value: 1400}\n"
        "- {op: test, path: /machine/type, value: controlplane}\n"
        "- op: add\n  path: /machine/env\n  value: {TOKEN: !ref token}  # for the proxy\n",
    )
    old.write("patches/nodes/cp1/a.json", json.dumps([add("/machine/certSANs/-", "a.lan")]))
    old.append("nodes/cp1.yaml", "- {op: add, path: /machine/nodeLabels/zone, value: a}\n")
    result = old.ok("migrate", "--to", "v1.14")
    assert changed_settings(result.out) == set()
    assert f"{FILE}:3: a strategic patch has no `test`" in result.err
    assert all(each in old.read(FILE) for each in ("# The tunnel", "# for the proxy", "TOKEN: !ref token"))
    assert json.loads(old.read("patches/nodes/cp1/a.json")) == {"machine": {"certSANs": ["a.lan"]}}
    assert old.full()["KubeNodeConfig"]["labels"]["zone"] == "a"
    settled(old, "v1.14")


def paste(project, name, error):
    start = error.index("{% if Contract.at_least")
    shown = error[start : error.rindex("{% else %}") + len("{% else %}\n")]
    project.write(name, shown + project.read(name) + "{% endif %}\n")
    return shown


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (
            '{% set zone = "a" %}\nmachine:\n  nodeLabels:\n    name: {{ NodeName }}  # ours\n    zone: eu-{{ zone }}\n'
            "cluster:\n  proxy:\n    disabled: {{ NodeName != '' }}\n",
            ["name: {{ NodeName }}  # ours", "zone: eu-{{ zone }}", "enabled: {{ not (NodeName != '') }}"],
        ),
        (
            "machine:\n  nodeLabels:\n{% for key in ['a', 'b'] %}\n"
            "    {{ key }}: {{ NodeName }}\n{% endfor %}\n    c: d\n",
            ["{% if NodeName in ['w1'] %}", "b: w1"],
        ),
    ],
)
def test_what_is_shown_for_a_jinja_patch_can_be_pasted(old, template, expected):
    old.add_node("w1", "single-nic", "worker")
    old.write(f"{FILE}.j2", template)
    shown = paste(old, f"{FILE}.j2", old.refused("migrate", "--to", "v1.14"))
    assert [each for each in expected if each not in shown] == []
    result = old.ok("migrate", "--to", "v1.14")
    assert changed_settings(result.out) == set()
    assert "Jinja" not in result.err


def test_the_output_of_a_jinja_patch_is_shown_without_its_secrets(old):
    old.set_secret_values({"url": "https://m.lan/hunter2-hunter2.yaml", "pin": "x7z"})
    old.write(
        "patches/sets/controlplane/a.yaml.j2",
        "machine:\n  env:\n    PIN: {{ Values.pin }}\ncluster:\n  extraManifests:\n    - {{ Values.url }}\n",
    )
    result = old.ok("migrate", "--to", "v1.14", "--dry-run")
    assert "kind: KubeExternalManifestConfig" in result.err
    assert not any(secret in result.out + result.err for secret in ("hunter2", "x7z"))


def test_a_jinja_patch_alone_converts_if_its_expressions_are_whole_values(tmp_path):
    text = "machine:\n  network:\n    nameservers:\n      - {{ Values.dns }}\n"
    assert migrated(tmp_path, text, "v1.12", name="a.yaml.j2").out.endswith("  - address: {{ Values.dns }}\n")
    refused = migrated(tmp_path, text.replace("- {{", "- 10.{{"), "v1.12", name="a.yaml.j2")
    assert (refused.code, "--dry-run" in refused.err) == (1, True)
