"""Lists keep their order. Whole documents are compared as data here, as `diff` is what the import itself trusts."""

import json
import random

import pytest

from talm_py.api import talosconfig
from talm_py.yamltree import writer
from tests import harness
from tests.actions.importing import support, test_talm
from tests.sim import support as sim

CACHE, DEFAULT = "https://cache.example.com", "https://mirror.gcr.io"
WEBHOOK = {"timeout": "3s", "failurePolicy": "Deny", "connectionInfo": {"type": "InClusterConfig"}}


def shuffled_machine(chance):
    def some(*items):
        return chance.sample(items, chance.randint(2, len(items)))

    return {
        "certSANs": some("127.0.0.1", "a.example.com", "b.example.com"),
        "time": {"servers": some("a.example.com", "b.example.com", "c.example.com")},
        "install": {"disk": "/dev/sda", "extraKernelArgs": some("quiet", "-quiet", "quiet", "console=tty0")},
        "kernel": {"modules": [{"name": name} for name in some("zfs", "spl", "openvswitch", "nbd")]},
        "network": {"nameservers": some("192.0.2.53", "192.0.2.1", "1.1.1.1")},
        "registries": {
            "mirrors": {"docker.io": {"endpoints": some(CACHE, DEFAULT, "https://c.example.com")}}
        },
    }


def lists(machine):
    return {
        "certSANs": machine["certSANs"],
        "servers": machine["time"]["servers"],
        "arguments": machine["install"]["extraKernelArgs"],
        "modules": machine["kernel"]["modules"],
        "nameservers": machine["network"]["nameservers"],
        "mirrors": machine["registries"]["mirrors"]["docker.io"]["endpoints"],
    }


@pytest.mark.parametrize("seed", [0, *support.exhaustive(*range(1, 8))])
def test_configs_and_running_nodes_keep_the_order_of_their_lists(tmp_path, lab, seed):
    chance, is_live = random.Random(seed), seed % 2
    machines = {role: shuffled_machine(chance) for role in ("controlplane", "worker")}
    texts = {role: sim.config("v1.11", role, machine=json.dumps(each)) for role, each in machines.items()}
    if is_live:
        (tmp_path / "admin").write_text(writer.dump_data(talosconfig.issue(sim.secrets(), "lab", [])))
        nodes = [lab.add(sim.fixture("single-nic"), version="v1.11", config=text) for text in texts.values()]
        flags = ["--nodes", ",".join(node.address for node in nodes), "--talosconfig", "admin"]
    else:
        for role, text in texts.items():
            (tmp_path / f"{role}.yaml").write_bytes(text)
        flags = ["--config", "controlplane.yaml", "worker.yaml"]
    project, _ = support.imported(tmp_path, *flags, "--preset", "cozystack")
    files = [name for name in project.files() if name.startswith("nodes/")]
    found = [project.full(name)["v1alpha1"]["machine"] for name in files]
    assert {each["type"]: lists(each) for each in found} == {role: lists(m) for role, m in machines.items()}


@pytest.mark.parametrize("seed", [0, *support.exhaustive(*range(1, 12))])
def test_a_talm_node_file_keeps_its_order_ahead_of_what_the_preset_adds(tmp_path, seed):
    machine = shuffled_machine(random.Random(seed))
    old = test_talm.talm_project(tmp_path, "cozystack", "legacy")
    body = writer.dump_data({"machine": {"type": "worker"} | machine})
    old.write("nodes/worker.yaml", test_talm.MODELINE % "worker" + body)
    project, _ = support.imported(tmp_path, "--talm", "old")
    found = lists(project.full("nodes/worker.yaml")["v1alpha1"]["machine"])
    assert {key: found[key][: len(items)] for key, items in lists(machine).items()} == lists(machine)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("machine", "given", "wanted"),
    [
        ("type: worker, ", [CACHE, DEFAULT], [CACHE, DEFAULT]),
        ("", [CACHE], [DEFAULT, CACHE]),  # only a patch, which talm too puts after the render
    ],
)
def test_the_mirrors_of_a_talm_node_file_as_documents(tmp_path, machine, given, wanted):
    old = test_talm.talm_project(tmp_path, "cozystack")
    mirror = {"apiVersion": "v1alpha1", "kind": "RegistryMirrorConfig", "name": "docker.io"}
    body = writer.dump_data(mirror | {"endpoints": [{"url": url} for url in given]})
    first = f"machine: {{{machine}install: {{disk: /dev/sda}}}}\n---\n"
    old.write("nodes/worker.yaml", test_talm.MODELINE % "worker" + first + body)
    project, _ = support.imported(tmp_path, "--talm", "old")
    endpoints = project.full("nodes/worker.yaml")["RegistryMirrorConfig/docker.io"]["endpoints"]
    assert [each["url"] for each in endpoints] == wanted


def with_authorizers(names):
    documents = harness.documents(sim.config("v1.14").decode())
    webhook = {"name": "gate", "type": "Webhook", "webhook": WEBHOOK}
    documents["KubeAuthorizerConfig/gate"] = documents["KubeAuthorizerConfig/node"] | webhook
    moved = [documents.pop(f"KubeAuthorizerConfig/{name}") for name in names]
    return "---\n".join(map(writer.dump_data, [*documents.values(), *moved]))


@pytest.mark.parametrize("other", [*support.exhaustive("node gate rbac"), "gate node rbac"])
def test_authorizers_are_asked_in_the_same_order(tmp_path, other):
    orders = {"a": ["node", "gate", "rbac"], "b": other.split()}
    for name, order in orders.items():
        (tmp_path / f"{name}.yaml").write_text(with_authorizers(order))
    project, _ = support.imported(tmp_path, "--config", "a.yaml", "b.yaml")
    for name, order in orders.items():
        full = project.full(f"nodes/{name}.yaml")
        assert [each["name"] for key, each in full.items() if key.startswith("KubeAuthorizer")] == order
    assert ("KubeAuthorizerConfig" in project.read("nodes/a.yaml")) == (orders["a"] != orders["b"])


def test_a_shared_link_alias_does_not_jump_ahead_of_a_node_s_own(tmp_path):
    aliases = {
        name: f"kind: LinkAliasConfig, name: {name}, selector: {{match: 'link.driver == \"{name}\"'}}"
        for name in ("own", "both")
    }
    (tmp_path / "a.yaml").write_bytes(sim.config(extra="\n".join(aliases.values())))
    (tmp_path / "b.yaml").write_bytes(sim.config(extra=aliases["both"]))
    project, _ = support.imported(tmp_path, "--config", "a.yaml", "b.yaml")
    full = project.full("nodes/a.yaml")
    assert [each["name"] for key, each in full.items() if key.startswith("LinkAlias")] == ["own", "both"]


@pytest.mark.exhaustive
def test_diff_and_apply_see_authorizers_that_only_changed_places(tmp_path, lab):
    text = with_authorizers(["node", "gate", "rbac"])
    node = lab.add(sim.fixture("single-nic"), version="v1.14", config=text.encode())
    (tmp_path / "a.yaml").write_text(with_authorizers(["node", "rbac", "gate"]))
    project, _ = support.imported(tmp_path, "--config", "a.yaml", "--nodes", node.address)
    result = project.run("diff", "-o", "json")
    changes = json.loads(result.out)["nodes"][0]["changes"]
    assert result.code == 3
    assert [(each["document"], each["change"]) for each in changes] == [
        ("KubeAuthorizerConfig/gate", "removed"),
        ("KubeAuthorizerConfig/gate", "added"),
    ]
    project.ok("apply", "-f", "nodes", "--settle-time", "20ms")
    project.ok("diff")
