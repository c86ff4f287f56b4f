"""A command needs no higher role than the call that does its job."""

import json

import pytest

from talm_py.talos import bundle, pki
from talm_py.yamltree import reader
from tests.fleet import support


def as_role(project, role):
    """The flags for a talosconfig with that role."""
    secrets = bundle.Bundle.from_data(reader.load_data(project.read("secrets.yaml"), "secrets"), "secrets")
    pair = pki.issue_client(pki.Pair(secrets.pem("certs.os.crt"), secrets.pem("certs.os.key")), [role])
    entry = {
        "ca": secrets.get("certs.os.crt"),
        "crt": bundle.encode_pem(pair.crt),
        "key": bundle.encode_pem(pair.key),
    }
    path = project.root.parent / role.removeprefix("os:")
    path.write_text(json.dumps({"context": "c", "contexts": {"c": entry}}))
    return "--talosconfig", path


@pytest.mark.exhaustive
def test_an_operator_reboots_and_a_reader_looks_without_the_projects_secrets(cluster):
    made = cluster("cp1", "w1")
    project = made.project
    operator, looker = as_role(project, "os:operator"), as_role(project, "os:reader")
    assert "lacks the role" in project.run("diff", *looker).err
    project.forget_secrets()

    boots = [node.state().boots + 1 for node in made.nodes.values()]
    project.ok("reboot", "-f", "nodes", *support.QUICK, *operator)
    assert [node.state().boots for node in made.nodes.values()] == boots

    status = project.ok("status", "-o", "json", "--wait", "30s", *looker)
    assert [(node["stage"], node["drift"]) for node in json.loads(status.out)["nodes"]] == [
        ("running", None)
    ] * 2
    assert "only os:admin" in status.err
    assert "eth0" in project.ok("get", "links", "-f", "nodes", *looker).out

    for command, role in [(["reboot"], looker), (["reset", "--yes"], operator)]:
        result = project.run(*command, "-f", "nodes/w1.yaml", *role)
        assert result.code == 1 and "lacks the role" in result.err
