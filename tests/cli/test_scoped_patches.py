import json

import pytest

from talm_py.machine import facts

FILE = "nodes/cp1.yaml"


def label(value):
    return f"machine:\n  nodeLabels: {{who: {value}}}\n  certSANs: [{value}, shared]\n"


@pytest.fixture
def node(project):
    project.add_node()
    project.replace(FILE, "]\n# talm-py", '], sets=["gpu","edge"]\n# talm-py')
    return project


def test_scope_comes_before_weight(node):
    uuid = facts.parse(node.read("facts/cp1.yaml"), "facts").uuid.upper()
    order = {
        f"machines/{uuid}/900-a.yaml": "machine",
        "cluster/100-z.yaml": "light",
        "cluster/a.yml": "middle",
        "cluster/900-a.yaml": "heavy",
        "sets/edge/400-a.yaml": "edge",
        "sets/controlplane/a.yaml": "role",
        "sets/gpu/a.yaml": "gpu",
        "nodes/cp1/100-a.yaml": "node",
    }
    for path, value in (order | {"sets/worker/a.yaml": "no", "nodes/cp2/a.yaml": "no"}).items():
        node.write(f"patches/{path}", label(value))
    node.append(FILE, label("own"))
    node.write("side.yaml", label("side"))
    expected = [*order.values(), "own", "side"]
    machine = node.full(FILE, "-f", "side.yaml")["v1alpha1"]["machine"]
    assert machine["certSANs"] == ["machine", "shared", *expected[1:]]
    (explained,) = json.loads(
        node.ok("explain", "-f", FILE, "-f", "side.yaml", "machine.nodeLabels.who", "-o", "json").out
    )
    assert explained["winner"] == {
        "value": "side",
        "layer": "side patch",
        "source": "side.yaml:2",
        "template": None,
        "values": {},
        "ref": None,
    }
    assert [old["value"] for old in explained["overrode"]] == expected[-2::-1]
    assert {key: explained["overrode"][2][key] for key in ("value", "layer", "source")} == {
        "value": "gpu",
        "layer": "set gpu",
        "source": "patches/sets/gpu/a.yaml:2",
    }


def test_a_j2_patch_is_a_template(node):
    node.write(
        "patches/cluster/a.yaml.j2",
        "machine:\n  nodeLabels:\n    a: {{ NodeName }}-{{ MachineType }}-{{ Node.hostname }}\n",
    )
    assert node.full()["v1alpha1"]["machine"]["nodeLabels"]["a"] == "cp1-controlplane-cp-31"
    node.append("patches/cluster/a.yaml.j2", "{% if true %}\n  nodLabels: {}\n{% endif %}\n")
    assert "patches/cluster/a.yaml.j2:5: unknown key `machine.nodLabels`" in node.refused(
        "template", "-f", FILE, "--full"
    )


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("version", "patch"),
    [
        ("v1.12", "machine: {type: worker}"),
        ("v1.12", "machine: {type: controlplane}"),
        ("v1.12", "machine: {token: abcdef.0123456789abcdef}"),
        ("v1.12", "machine: {ca: {$patch: delete}}"),
        ("v1.12", "cluster: {clusterName: other}"),
        ("v1.12", "cluster: {id: x}"),
        ("v1.12", "cluster: {etcd: {$patch: replace}}"),
        ("v1.11", "- {op: replace, path: /cluster/token, value: abcdef.0123456789abcdef}"),
        ("v1.14", "{apiVersion: v1alpha1, kind: KubeClusterConfig, clusterName: other}"),
        ("v1.14", "{apiVersion: v1alpha1, kind: KubeAPIServerCAConfig, $patch: delete}"),
    ],
)
def test_identity_is_not_for_scoped_patches(new_project, version, patch):
    project = new_project(version)
    project.add_node()
    project.write("patches/cluster/a.yaml", patch)
    error = project.refused("template", "-f", FILE, "--full")
    assert error.startswith("error: patches/cluster/a.yaml")
    assert "a scoped patch may not change" in error
    assert "0123456789" not in error


def test_json6902_and_empty_patches(new_project):
    project = new_project("v1.11")
    project.add_node()
    project.write("patches/cluster/a.json", '[{"op": "add", "path": "/machine/env", "value": {"A": "b"}}]')
    project.write("patches/cluster/b.yaml", "# nothing yet\n---\n")
    assert project.full()["v1alpha1"]["machine"]["env"] == {"A": "b"}


def test_a_weight_out_of_range_is_refused(node):
    node.write("patches/cluster/10-a.yaml", label("x"))
    assert "patches/cluster/10-a.yaml: the weight 10 is out of range" in node.refused(
        "template", "-f", FILE, "--full"
    )


def test_shared_hostnames_and_stray_folders_warn(node):
    node.add_node("cp2", "bridge")
    node.write("patches/cluster/name.yaml", "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: same\n")
    for stray in (
        "nodes/cp3/a.yaml",
        "sets/gpus/a.yaml",
        "machines/1234/a.yaml",
        "loose.yaml",
        "cluster/a.patch",
    ):
        node.write(f"patches/{stray}", label("x"))
    for command in (["validate"], ["template", "-f", "nodes", "-I", "--offline"]):
        warnings = node.ok(*command).err
        assert warnings.count("matches no node") == 3
        assert "patches/cluster/a.patch: this is skipped" in warnings
        assert "the set `edge` has no patches" in warnings
        assert "a node has `gpu`" in warnings
        assert "patches/loose.yaml: this is in no scope" in warnings
        assert "patches/cluster/name.yaml:3: " in warnings
    assert node.run("validate", "--strict").code == 1


def test_explain_names_the_base_the_chart_and_what_was_removed(node):
    node.append(FILE, "machine:\n  features:\n    kubePrism:\n      $patch: delete\n")
    lines = node.read(FILE).splitlines()
    assert node.ok("explain", "-f", FILE, "machine.features.kubePrism.port").out == (
        f"machine.features.kubePrism.port: (removed)\n"
        f"    by own part, {FILE}:{len(lines) - 1}\n"
        f"    overrides 7445 from base\n"
    )
    assert node.ok("explain", "-f", FILE, "BondConfig/bond1.miimon").out.startswith(
        f"BondConfig/bond1.miimon: 100\n    from chart, {FILE}:{lines.index('miimon: 100') + 1}\n"
    )
    assert "did you mean `machine.install`" in node.refused("explain", "-f", FILE, "machine.instal")
