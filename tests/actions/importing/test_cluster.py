import base64
import json
import random

import pytest

from talm_py.api import talosconfig
from talm_py.talos import base, bundle, contract, schema
from talm_py.yamltree import reader, writer
from tests import harness
from tests.actions.importing import support
from tests.sim import support as sim

SHARED = [
    "machine: {sysctls: {vm.swappiness: '10'}, kernel: {modules: [{name: nbd}]}}",
    "machine: {time: {servers: [time.example.com], bootTimeout: 2m}, certSANs: [talos.example.com]}",
    "machine: {kubelet: {extraArgs: {rotate-server-certificates: 'true'}, extraConfig: {maxPods: 200}}}",
    "machine: {kubelet: {nodeIP: {validSubnets: [192.0.0.0/8]}}}",
    "machine: {registries: {mirrors: {docker.io: {endpoints: ['https://mirror.example.com']}}}}",
    "machine: {registries: {config: {r.example.com: {auth: {username: bob, password: hunter2-hunter2}}}}}",
    'machine: {files: [{path: /var/etc/a, op: create, permissions: 0o644, content: "a\\n {{ b }}\\n"}]}',
    "machine: {features: {kubePrism: {enabled: false}}, install: {image: {$patch: delete}}}",
    "cluster: {network: {cni: {name: none}, podSubnets: [10.32.0.0/16], dnsDomain: k.example}}",
    "cluster: {discovery: {enabled: false}, proxy: {disabled: true}}",
    "{apiVersion: v1alpha1, kind: KmsgLogConfig, name: log, url: 'tcp://192.0.2.9:514/'}",
]
OWN = [
    "machine: {nodeLabels: {rack: rN}}",
    "machine: {sysctls: {vm.swappiness: 'N', fs.nr_open: '200000N'}}",
    "machine: {install: {wipe: true}}",
    "machine: {network: {nameservers: [192.0.2.5N]}}",
    "machine: {kernel: {modules: [{name: modN}]}}",
    "machine: {kubelet: {image: 'ghcr.io/siderolabs/kubelet:v1.32.N'}}",
    "machine: {network: {interfaces: [{interface: LINK, dhcp: true, mtu: 140N}]}}",
    "cluster: {controlPlane: {endpoint: 'https://api-N.example.com'}}",
]
MACHINES = [
    ("single-nic", "controlplane", "eth0", "sda"),
    ("multi-nic", "controlplane", "eno1", "sdb"),
    ("no-route", "worker", "ens18", "sda"),
]


def admin(tmp_path):
    secrets = bundle.Bundle(reader.load_data((tmp_path / "secrets.yaml").read_text(), "secrets"))
    (tmp_path / "admin").write_text(writer.dump_data(talosconfig.issue(secrets, "demo", [])))
    return "--talosconfig", "admin"


def by_address(project):
    files = {name: project.read(name) for name in project.files() if name.startswith("nodes/")}
    return {text.split('"')[1]: name[6:-5] for name, text in files.items()}


@pytest.mark.parametrize("seed", [0, *support.exhaustive(1, 2, 3)])
def test_a_running_cluster_round_trips_to_an_empty_diff(tmp_path, lab, seed):
    chance, version = random.Random(seed), ["v1.12", "v1.11"][seed % 2]
    shared, running = chance.sample(SHARED, 7), {}
    for number, (facts, role, link, disk) in enumerate(MACHINES):
        own = [each.replace("LINK", link).replace("N", str(number)) for each in chance.sample(OWN, 3)]
        own = [each.replace(f"eth{number}", link) for each in own]
        patches = [*shared, *own, f"machine: {{install: {{disk: /dev/{disk}}}}}"]
        text = support.generated(tmp_path, facts, role, version, patches).read_text()
        running[lab.add(sim.fixture(facts), version="v1.12.6", config=text.encode()).address] = text
    project, result = support.imported(tmp_path, "--nodes", ",".join(running), *admin(tmp_path))

    assert f'talosVersion: "{version}"' in project.read("Chart.yaml")
    assert 'kubernetesVersion: "v1.33.2"' in project.read("Chart.yaml")
    assert result.out.count("composes to the node's present config") == 3
    assert f"Next: cd {project.root.resolve()} && talm-py diff" in result.err
    assert "hunter2" not in support.committed(project) + result.err
    for address, name in by_address(project).items():
        assert support.differences(project, name, running[address]) == []
        assert f"facts/{name}.yaml" in project.files()
    project.ok("diff", "-f", "nodes")
    before = project.files()
    project.ok("template", "-f", "nodes", "-I")
    assert project.files() == before
    project.ok("validate")


@pytest.mark.exhaustive
def test_shared_settings_are_lifted_and_particular_ones_are_not(tmp_path):
    vip = "{apiVersion: v1alpha1, kind: Layer2VIPConfig, name: 192.0.2.100, link: eth0}"
    planes = ["cluster: {allowSchedulingOnControlPlanes: true, apiServer: {extraArgs: {v: '3'}}}", vip]
    paths = [
        support.generated(tmp_path, name, role, patches=[*SHARED[:3], *more, OWN[0].replace("rN", name)])
        for name, role, more in [
            ("a", "controlplane", planes),
            ("b", "controlplane", planes),
            ("w", "worker", []),
        ]
    ]
    project, _ = support.imported(tmp_path, "--config", *paths)
    values = reader.load_data(project.read("values.yaml"), "values")
    assert values["extraSysctls"] == {"vm.swappiness": "10"}
    assert values["serviceSubnets"] == ["10.96.0.0/12"]
    assert values["extraApiServerArgs"] == {"v": "3"}
    assert (values["floatingIP"], values["endpoint"]) == ("192.0.2.100", harness.ENDPOINT)
    assert "# The pod network" in project.read("values.yaml")
    assert "rotate-server-certificates" in project.read("patches/cluster/imported.yaml")
    assert "allowSchedulingOnControlPlanes" in project.read("patches/sets/controlplane/imported.yaml")
    assert "/dev/sda" not in project.read("patches/cluster/imported.yaml")
    own = project.read("nodes/a.yaml").partition("survive re-rendering\n")[2]
    assert reader.load_data(own, "own") == {"machine": {"nodeLabels": {"rack": "a"}}}


def plain_config(version, secrets=None, role="controlplane"):
    release = contract.parse(version)
    inputs = base.Inputs(
        secrets=secrets or sim.secrets(),
        role=role,
        cluster_name="My_Cluster",
        endpoint=harness.ENDPOINT,
        kubernetes_version=release.default_kubernetes,
    )
    documents = [each.body.data() for each in base.generate(inputs, schema.Schema(release)).documents]
    if release.kubernetes_documents:
        selector = {"diskSelector": {"match": 'disk.dev_path == "/dev/sda"'}}
        documents.append(
            {"apiVersion": "v1alpha1", "kind": "UnattendedInstallConfig", "provisioning": selector}
        )
    else:
        documents[0]["machine"]["install"]["disk"] = "/dev/sda"
    return "---\n".join(map(writer.dump_data, documents))


@pytest.mark.sampled
@pytest.mark.parametrize("version", ["v1.11", "v1.14", *support.exhaustive("v1.5", "v1.7", "v1.12", "v1.13")])
def test_recording_facts_later_changes_nothing_that_the_node_gets(tmp_path, version):
    data = json.loads(json.dumps(sim.secrets().data))
    data["secrets"]["aescbcencryptionsecret"] = data["secrets"].pop("secretboxencryptionsecret")
    texts = {role: plain_config(version, bundle.Bundle(data), role) for role in ("controlplane", "worker")}
    for role, text in texts.items():
        (tmp_path / f"{role}.yaml").write_text(text)
    project, result = support.imported(tmp_path, "--config", "worker.yaml", "controlplane.yaml")
    assert f'talosVersion: "{version}"' in project.read("Chart.yaml")
    assert reader.load_data(project.read("secrets.yaml"), "secrets") == data
    assert "talm-py template -f nodes/worker.yaml -I --nodes ADDRESS" in result.err
    for role, facts in (("controlplane", "bond-vlan"), ("worker", "single-nic")):
        assert support.differences(project, role, texts[role]) == []
        project.ok("template", "-f", f"nodes/{role}.yaml", "-I", "--facts", harness.fixture(facts))
        assert support.differences(project, role, texts[role]) == []


@pytest.mark.exhaustive
def test_a_cluster_that_the_preset_made_needs_no_patches(tmp_path, lab, project):
    file = project.add_node(facts="multi-nic")
    text = project.ok("template", "-f", file, "--full").out
    node = lab.add(sim.fixture("multi-nic"), version="v1.13", config=text.encode())
    new, _ = support.imported(
        tmp_path, "--nodes", node.address, "--talosconfig", project.root / "talosconfig"
    )
    assert not [name for name in new.files() if name.startswith("patches/")]
    assert new.read(f"nodes/{by_address(new)[node.address]}.yaml").endswith("survive re-rendering\n")
    assert 'talosVersion: "v1.12"' in new.read("Chart.yaml")
    (compared,) = json.loads(new.run("diff", "-o", "json").out)["nodes"]
    assert (compared["changes"], compared["upgrade"]["state"]) == ([], "ahead")


@pytest.mark.exhaustive
def test_no_secret_is_committed_in_the_clear(tmp_path):
    wireguard = base64.b64encode(b"w" * 32).decode()
    pem = "-----BEGIN EC PRIVATE KEY-----\nLEAKkey0123456789\n-----END EC PRIVATE KEY-----\n"
    manifest = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {a: LEAKmanifest}\n"
    container = {"name": "c", "env": [{"name": "DB_PASSWORD", "value": "LEAKpod"}]}
    machine = {
        "env": {"https_proxy": "http://u:LEAKproxy@proxy.example.com:3128", "no_proxy": "visible.example"},
        "files": [{"path": "/var/k.pem", "op": "create", "content": pem}],
        "pods": [{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}}],
        "registries": {"mirrors": {"a.io": {"endpoints": ["https://u:LEAKmirror@m.example.com"]}}},
        "network": {"interfaces": [{"interface": "wg0", "wireguard": {"privateKey": wireguard}}]},
    }
    cluster = {
        "inlineManifests": [{"name": "s", "contents": manifest}, {"name": "n", "contents": "x: !ref a.b\n"}],
        "extraManifests": ["https://example.com/m.yaml?access_token=LEAKquery"],
        "extraManifestHeaders": {"X-Custom": "LEAKheader"},
    }
    service = {"apiVersion": "v1alpha1", "kind": "ExtensionServiceConfig", "name": "tailscale"}
    service["environment"] = ["TS_AUTHKEY=LEAKenv", "TS_ROUTES=10.0.0.0/8"]
    patches = [json.dumps({"machine": machine, "cluster": cluster}), json.dumps(service)]
    paths = [support.generated(tmp_path, name, "controlplane", patches=patches) for name in "ab"]
    project, result = support.imported(tmp_path, "--config", *paths)
    project.ok("template", "-f", "nodes/a.yaml", "-I", "--facts", harness.fixture("single-nic"))
    public = support.committed(project) + result.out + result.err
    for secret in [
        "LEAK",
        wireguard,
        *bundle.Bundle(reader.load_data(project.read("secrets.yaml"), "s")).secret_values(),
    ]:
        assert secret not in public
    assert "visible.example" in public
    assert "TS_ROUTES=10.0.0.0/8" in public
    assert support.differences(project, "a", paths[0].read_text()) == []


def test_importing_beside_the_output_of_talosctl_keeps_it_out_of_git(tmp_path):
    support.generated(tmp_path, "controlplane", "controlplane")
    project = harness.Project(tmp_path)
    project.write(".gitignore", "notes.txt")
    secrets = project.read("secrets.yaml")
    project.ok("import", "--config", "controlplane.yaml", "--nodes", "127.0.0.9")
    assert project.read("secrets.yaml") == secrets
    assert {"notes.txt", "/controlplane.yaml", "talm.key"} <= set(project.read(".gitignore").split())
    assert 'nodes=["127.0.0.9"]' in project.read("nodes/controlplane.yaml")
    assert "already holds a project" in project.refused("import", "--config", "controlplane.yaml")


def test_a_cluster_with_no_etcd_key_gets_none(tmp_path):
    patch = "cluster: {secretboxEncryptionSecret: {$patch: delete}}"
    path = support.generated(
        tmp_path, "a", "controlplane", patches=[patch], endpoint="https://k.example.com:443"
    )
    project, result = support.imported(tmp_path, "--config", path)
    assert "the cluster has no cluster.secretboxEncryptionSecret" in result.err
    assert support.differences(project, "a", path.read_text()) == []


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--config w.yaml", "only workers are named"),
        ("--config cp.yaml other.yaml", "belong to different clusters"),
        ("--config cp.yaml typo.yaml", "typo.yaml:2"),
        ("--config patch.yaml", "lacks the secrets"),
        ("--config absent.yaml", "cannot read the file"),
        ("--config cp.yaml w.yaml --nodes 127.0.0.1", "1 addresses for 2 configs"),
        ("--config cp.yaml --talos-version v1.11", "HostnameConfig"),
        ("--config cp.yaml", "would overwrite these files"),
        ("--nodes 127.0.0.1:1", "--talosconfig"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.delenv("TALOSCONFIG", raising=False)
    folder = harness.Project(tmp_path)
    folder.write("cp.yaml", plain_config("v1.12"))
    folder.write("w.yaml", plain_config("v1.12", role="worker"))
    folder.write("other.yaml", plain_config("v1.12", sim.secrets("other"), "worker"))
    folder.write("typo.yaml", "machine:\n  tpye: worker\n")
    folder.write("patch.yaml", "machine: {type: controlplane}\n")
    folder.write("values.yaml", "mine: true\n")
    assert message in folder.refused("import", *arguments.split())


def test_one_node_that_fails_stops_the_import(tmp_path, lab):
    path = support.generated(tmp_path, "a", "controlplane")
    good = lab.add(sim.fixture("single-nic"), version="v1.12", config=path.read_bytes())
    foreign = lab.add(sim.fixture("single-nic"), version="v1.12", config=sim.config())
    flags = ("--nodes", f"{good.address},{foreign.address}", *admin(tmp_path), "--root", "new")
    assert foreign.address in harness.Project(tmp_path).refused("import", *flags)


STATIC = """
network:
  interfaces:
    - {interface: ens18, addresses: [192.0.2.71/24]}
    - {interface: wg0, wireguard: {privateKey: d3d3d3d3d3d3d3d3d3d3d3d3d3d3d3d3d3d3d3d3d3c=}}
registries: {config: {a.io: {auth: {username: u, password: 192.0.2}}}}
"""


@pytest.mark.parametrize(("version", "machine"), [("v1.11", STATIC), ("v1.13", STATIC), ("v1.14", "")])
@pytest.mark.exhaustive
def test_other_shapes_and_a_node_with_no_default_route(tmp_path, lab, version, machine):
    node = lab.add(sim.fixture("no-route"), version=version, config=sim.config(version, machine=machine))
    (tmp_path / "admin").write_text(writer.dump_data(talosconfig.issue(sim.secrets(), "lab", [])))
    project, result = support.imported(tmp_path, "--nodes", node.address, "--talosconfig", "admin")
    assert "warning" not in result.err
    assert "d3d3d3" not in support.committed(project)
    project.ok("diff", "-f", "nodes")
    project.ok("template", "-f", "nodes", "-I")
    project.ok("diff", "-f", "nodes")


@pytest.mark.exhaustive
def test_an_imported_cluster_migrates(tmp_path):
    patches = [
        "machine: {network: {disableSearchDomain: true, nameservers: [192.0.2.53]}}",
        "machine: {registries: {mirrors: {docker.io: {endpoints: ['https://h.lan/v2/d'], overridePath: true}}}}",
        "cluster: {apiServer: {extraArgs: {oidc-issuer-url: 'https://sso.lan', oidc-client-id: kube}}}",
    ]
    paths = [
        support.generated(tmp_path, "a", "controlplane", "v1.11", patches),
        support.generated(tmp_path, "b", "worker", "v1.11", patches[:2]),
    ]
    project, _ = support.imported(tmp_path, "--config", *paths)
    assert "    overridePath: true" in project.read("values.yaml")
    project.ok("migrate", "--to", "v1.12")
    project.talosctl_accepts(project.ok("template", "-f", "nodes/a.yaml", "--full").out)
    project.ok("migrate", "--to", "v1.14")
    full = project.full("nodes/a.yaml")
    assert full["ResolverConfig"]["searchDomains"] == {"disableDefault": True}
    assert full["RegistryMirrorConfig/docker.io"]["endpoints"][0]["overridePath"] is True
    assert full["KubeAuthenticationConfig"]["configuration"]["jwt"][0]["issuer"]["url"] == "https://sso.lan"


def test_a_config_with_no_install_disk_gets_a_hint_that_leads_on(tmp_path):
    path = support.generated(tmp_path, "a", "controlplane", patches=["machine: {install: {$patch: delete}}"])
    project, result = support.imported(tmp_path, "--config", path)
    assert "hint: set `machine.install.disk` in the node's own part" in result.err
    project.append("nodes/a.yaml", "---\nmachine: {install: {disk: /dev/vda}}\n")
    project.ok("validate")


def test_credentials_move_and_other_free_text_is_listed(tmp_path):
    patch = (
        "machine:\n  env: {MODE: fast, ZONE: a}\n  files:\n"
        "    - {path: /var/motd, op: create, permissions: 0o644, content: hello}\n"
        "    - {path: /var/bird, op: create, permissions: 0o644, content: 'bgp { password \"LEAK-1\"; }'}\n"
        "---\napiVersion: v1alpha1\nkind: ExtensionServiceConfig\nname: frr\n"
        "environment: [TS_EXTRA_ARGS=--authkey LEAK-2]\n"
        "configFiles: [{mountPath: /a, content: ' neighbor 192.0.2.1 password LEAK-3'}, {mountPath: /b, content: b}]\n"
    )
    config = support.generated(tmp_path, "cp1", "controlplane", patches=[patch])
    project, result = support.imported(tmp_path, "--config", config)
    assert "LEAK" not in support.committed(project) + result.err
    listed = [line.strip().split(":") for line in result.err.splitlines() if line.startswith("  ")]
    assert {
        name.strip(): project.read(file).splitlines()[int(line) - 1].strip() for file, line, name in listed
    } == {
        "machine.env": "MODE: fast",
        "machine.files[0].content": "- content: hello",
        "ExtensionServiceConfig/frr.configFiles[1].content": "- content: b",
    }
