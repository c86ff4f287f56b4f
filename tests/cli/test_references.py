"""A patch with references gives what the same patch with literals gives."""

import base64
import json

import pytest

from talm_py.yamltree import reader

FILE = "nodes/cp1.yaml"
AUTH = "machine:\n  registries:\n    config:\n      a.example.com:\n        auth: "
MANIFEST = "cluster:\n  inlineManifests:\n    - name: s\n      contents: "
JSON_FILE = "machine:\n  files:\n    - path: /var/c.json\n      op: create\n      content: "


@pytest.fixture
def node(project):
    authority = reader.load_data(project.read("secrets.yaml"), "s")["certs"]["os"]["crt"]
    project.values = {
        "registry": {"password": "pa: ss#word", "auth": {"username": "user-name", "password": "other-pass"}},
        "port": 7446,
        "wipe": True,
        "ca": authority,
        "roots": base64.b64decode(authority).decode(),
        "domain": "not a domain",
    }
    project.set_secret_values(project.values)
    project.add_node()
    return project


def composed(project, fragments):
    for number in (1, 2):
        project.write(
            f"patches/cluster/{number}00-a.yaml", fragments[number - 1] if number <= len(fragments) else ""
        )
    return project.run("template", "-f", FILE, "--full")


def literal(fragment, values):
    paths = {"registry.password": values["registry"]["password"], "registry.auth": values["registry"]["auth"]}
    for path, value in (paths | {key: value for key, value in values.items() if key != "registry"}).items():
        fragment = fragment.replace(f" !ref {path}", f" {json.dumps(value)}")
    return fragment


@pytest.mark.sampled
@pytest.mark.parametrize(
    "fragments",
    [
        pytest.param([AUTH + "{password: !ref registry.password}"], id="string"),
        pytest.param(["machine: {features: {kubePrism: {port: !ref port}}}"], id="int"),
        pytest.param(["machine: {install: {wipe: !ref wipe}}"], id="bool"),
        pytest.param(["machine: {acceptedCAs: [{crt: !ref ca}]}"], id="bytes"),
        pytest.param([AUTH + "!ref registry.auth"], id="map"),
        pytest.param(
            [AUTH + "{password: !ref registry.password}", AUTH + "{password: plain}"], id="override-literal"
        ),
        pytest.param(
            [AUTH + "{password: plain}", AUTH + "{password: !ref registry.password}"], id="override-ref"
        ),
        pytest.param(
            [AUTH + "{password: &s !ref registry.password}\n      b.example.com: {auth: {password: *s}}"],
            id="alias",
        ),
        pytest.param(
            ["apiVersion: v1alpha1\nkind: TrustedRootsConfig\nname: r\ncertificates: !ref roots"],
            id="document",
        ),
        pytest.param(
            [AUTH + '{username: "!ref registry.password"}', AUTH + "{password: !ref registry.password}"],
            id="collision",
        ),
    ],
)
def test_parity(node, fragments):
    resolved = composed(node, fragments)
    assert resolved.code == 0, resolved.err
    assert resolved.out == composed(node, [literal(each, node.values) for each in fragments]).out
    assert resolved.out != composed(node, []).out
    assert ('"!ref registry.password"' in resolved.out) == ('"!ref' in fragments[0])
    node.talosctl_accepts(resolved.out)


@pytest.mark.parametrize(
    "fragment",
    ["machine: {features: {kubePrism: {port: !ref domain}}}", "cluster: {network: {dnsDomain: !ref domain}}"],
)
def test_a_bad_value_fails_as_the_literal_does(node, fragment):
    resolved = composed(node, [fragment])
    assert resolved.code == 1
    assert resolved == composed(node, [literal(fragment, node.values)])
    assert resolved.err.startswith("error: patches/cluster/100-a.yaml:1: ")
    assert "not a domain" not in resolved.err


def test_embedded_yaml_and_json(node):
    secret = (
        "!yaml\n"
        "        apiVersion: v1\n"
        "        kind: Secret\n"
        "        stringData:\n"
        "          password: !ref registry.password"
    )
    composed(node, [MANIFEST + secret, JSON_FILE + "!json {auth: !ref registry.auth, port: !ref port}"])
    legacy = node.full()["v1alpha1"]
    manifest = legacy["cluster"]["inlineManifests"][0]["contents"]
    assert manifest == 'apiVersion: v1\nkind: Secret\nstringData:\n  password: "pa: ss#word"\n'
    assert json.loads(legacy["machine"]["files"][0]["content"]) == {
        "auth": node.values["registry"]["auth"],
        "port": 7446,
    }


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        (
            MANIFEST + "|\n        stringData:\n          password: !ref registry.password\n",
            ":4: a !ref inside plain text",
        ),
        (AUTH + "{password: !ref registry.pasword}", "did you mean `password`"),
        (MANIFEST + "|\n        !ref registry.password\n", "a !ref inside plain text"),
        (AUTH + "\n          auth: Bearer !ref registry.password", "a !ref inside plain text"),
        (JSON_FILE + """'{"a": !ref port}'""", "a !ref inside plain text"),
        ("machine:\n  env:\n    !ref port: x", "a key takes no tag"),
        (AUTH + "{password: !ref [a]}", "takes a path"),
        (AUTH + "{password: !secret a}", "unknown tag"),
    ],
)
def test_references_that_cannot_be_resolved(node, fragment, message):
    result = composed(node, [fragment])
    assert result.code == 1
    assert message in result.err


def test_explain_tells_effective_references_from_overridden_ones(node):
    first = (
        AUTH
        + "{password: !ref registry.password}\n  install: {wipe: !ref wipe}\n"
        + MANIFEST
        + "!yaml {a: !ref port}"
    )
    composed(node, [first, AUTH + "{password: plain}"])
    found = json.loads(node.ok("explain", "-f", FILE, "--refs", "-o", "json").out)
    assert list(found["effective"]) == ["wipe", "port"]
    assert found["onlyToRender"] == {"registry.password": ["patches/cluster/100-a.yaml:5"]}
