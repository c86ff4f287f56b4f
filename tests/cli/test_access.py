"""`kubeconfig` and `talosconfig`."""

import pytest

from talm_py.sim import lab as labs
from talm_py.yamltree import reader, writer
from tests.cli import running


def data(project, name):
    return reader.load_data(project.read(name), name)


def twin_agrees(project, name):
    plain = data(project, name)
    (project.root / name).unlink()
    project.ok("init", "--decrypt")
    return data(project, name) == plain


def test_kubeconfig_comes_from_a_control_plane_that_answers(project, lab):
    running.add(project, lab).inject(labs.Fault.DOWN)
    running.add(project, lab, "cp2", "multi-nic", listen="127.0.0.2:0")
    running.add(project, lab, "a-worker", "bridge", "worker")
    project.ok("kubeconfig")
    first = data(project, "kubeconfig")
    assert first["clusters"][0]["cluster"]["server"] == "https://127.0.0.2:6443"
    assert (project.root / "kubeconfig").stat().st_mode & 0o777 == 0o600
    project.ok("init", "--encrypt")
    assert "kubeconfig.encrypted" in project.ok("kubeconfig", "-f", "nodes/cp2.yaml").err
    assert data(project, "kubeconfig")["users"] != first["users"]
    assert twin_agrees(project, "kubeconfig")
    assert "needs a control plane" in project.refused("kubeconfig", "-f", "nodes/a-worker.yaml")
    project.refused("kubeconfig", "-f", "nodes/cp1.yaml")


def test_login_merges_and_never_replaces_another_cluster(project, lab, tmp_path, monkeypatch):
    running.add(project, lab)
    own = tmp_path / "own"
    monkeypatch.setenv("KUBECONFIG", str(own))
    others = [
        {"name": name, "cluster": {"certificate-authority-data": "eA=="}} for name in ("other", "generic")
    ]
    own.write_text(writer.dump_data({"kind": "Config", "clusters": others}))
    assert "another cluster" in project.refused("kubeconfig", "--login")
    project.ok("kubeconfig", "--login", "--force", "--force-context-name", "lab")
    project.ok("kubeconfig", "--login", "--force-context-name", "lab")
    merged = reader.load_data(own.read_text(), "own")
    assert (merged["clusters"][0], len(merged["clusters"]), merged["current-context"]) == (
        others[0],
        2,
        "lab",
    )
    assert "client-key-data" in project.ok("kubeconfig", "-").out
    assert not (project.root / "kubeconfig").exists()
    assert project.run("kubeconfig", own).code == 2
    assert "not a kubeconfig" in project.refused("kubeconfig", "--login", "values.yaml")


@pytest.mark.sampled
@pytest.mark.parametrize("only_twin", [False, True])
def test_talosconfig_keeps_all_but_the_certificate(project, lab, only_twin):
    running.add(project, lab)
    before = data(project, "talosconfig")
    before["contexts"]["generic"] |= {"endpoints": ["127.0.0.9"], "nodes": ["127.0.0.8"]}
    before["contexts"]["other"] = {"endpoints": ["127.0.0.7"]}
    project.write("talosconfig", writer.dump_data(before))
    project.ok("init", "--encrypt")
    if only_twin:
        (project.root / "talosconfig").unlink()
    project.ok("talosconfig")
    after = data(project, "talosconfig")
    for key in ("crt", "key"):
        assert after["contexts"]["generic"].pop(key) != before["contexts"]["generic"].pop(key)
    assert after == before
    assert twin_agrees(project, "talosconfig")
    project.ok("diff")


def test_a_new_talosconfig(project):
    project.add_node(address="127.0.0.5")
    project.set_values({"clusterName": "named"})
    for name in ("talosconfig", "talosconfig.encrypted"):
        (project.root / name).unlink()
    project.ok("talosconfig")
    made = data(project, "talosconfig")
    assert (made["context"], made["contexts"]["named"]["endpoints"]) == ("named", ["127.0.0.5"])


def test_credentials_for_another_ca_are_kept(project):
    before = data(project, "talosconfig")
    before["contexts"]["generic"]["ca"] = "eA=="
    project.write("talosconfig", writer.dump_data(before))
    assert "kept as `generic-1`" in project.ok("talosconfig").err
    assert data(project, "talosconfig")["contexts"]["generic-1"] == before["contexts"]["generic"]


def test_a_twin_that_cannot_follow_is_named(project):
    (project.root / "talm.key").unlink()
    assert "talosconfig.encrypted was not updated" in project.ok("talosconfig").err
