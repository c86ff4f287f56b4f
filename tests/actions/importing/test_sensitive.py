import base64

import pytest

from talm_py.actions.importing import sensitive
from talm_py.yamltree import nodes, reader

KEY = base64.b64encode(b"-----BEGIN RSA PRIVATE KEY-----\nabc").decode()


def found(text):
    return [leaf.text for _, leaf in sensitive.found_in(reader.load(text, nodes.Source("test"))[0])]


@pytest.mark.parametrize(
    "text",
    [
        "machine: {registries: {config: {a: {auth: {password: 1234}}}}}",
        f"machine: {{files: [{{content: {KEY}}}]}}",
        'machine: {files: [{content: "[auth]\\n  password = \\"x\\"\\n"}]}',
        'machine: {files: [{content: "[Interface]\\nPrivateKey = abc="}]}',
        "machine: {install: {extraKernelArgs: ['siderolink.api=https://o.example?jointoken=abc']}}",
        "machine: {env: {SOME_THING: 8f3kd92hfk20dk3ls02kdm}}",
        "cluster: {apiServer: {extraArgs: {oidc-client-secret: abc}}}",
        'cluster: {inlineManifests: [{contents: \'{"kind":"Secret"}\'}]}',
        'cluster: {inlineManifests: [{contents: "- name: API_TOKEN\\n  value: abc"}]}',
        "{kind: KubeExternalManifestConfig, headers: {X-Any: abc}}",
        "{kind: ExtensionServiceConfig, environment: [DB_PASS=abc]}",
        "{kind: ExtensionServiceConfig, configFiles: [{content: MONITOR ups@h 1 user pw secondary}]}",
    ],
)
def test_a_credential_is_found(text):
    assert len(found(text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "machine: {install: {image: 'ghcr.io/a/b:v1@sha256:0123456789abcdef0123456789abcdef'}}",
        "machine: {env: {no_proxy: 'localhost,10.0.0.0/8'}, kubelet: {extraArgs: {anonymous-auth: 'false'}}}",
        "cluster: {apiServer: {extraArgs: {token-auth-file: /etc/k/tokens, oidc-client-id: kubernetes}}}",
        'cluster: {inlineManifests: [{contents: "secret:\\n  secretName: tls\\nautomountServiceAccountToken: true"}]}',
        "cluster: {token: {$patch: delete}, secret: !ref a.b}",
    ],
)
def test_an_ordinary_setting_stays_readable(text):
    assert found(text) == []
