import base64
import re

import pytest

from talm_py.talos import base, bundle, contract, schema
from talm_py.yamltree import nodes, reader, writer
from tests import harness, judges

SECRETS = bundle.generate(rsa_service_account=False)


def generated(version, role, secrets=SECRETS, kubernetes="1.28.0"):
    inputs = base.Inputs(
        secrets=secrets,
        role=role,
        cluster_name="base",
        endpoint="https://base:6443",
        kubernetes_version=kubernetes,
    )
    return base.generate(inputs, schema.Schema(contract.parse(version))).dump()


def filled(scalar):
    match = re.fullmatch(r"\$\{(pem:)?(.+)\}", scalar.text)
    return nodes.string((SECRETS.pem if match[1] else SECRETS.get)(match[2]), scalar) if match else scalar


@pytest.mark.parametrize("role", ["controlplane", "worker"])
@pytest.mark.parametrize("minor", range(3, 15))
def test_equals_the_reference_base_in_content_and_order(minor, role):
    text = judges.shared(f"data/base/v1.{minor}/{role}.yaml").read_text()
    reference = [nodes.map_scalars(root, filled) for root in reader.load(text, nodes.Source("reference"))]
    assert generated(f"v1.{minor}", role) == writer.dump(reference)


def test_no_kubernetes_version_leaves_every_image_out():
    assert "image:" not in generated("v1.13", "controlplane", kubernetes="")


def test_an_old_clusters_aescbc_key_keeps_its_provider_and_name():
    key = base64.b64encode(b"k" * 32).decode()
    old = bundle.Bundle(
        SECRETS.data
        | {"secrets": {"bootstraptoken": "abcdef.0123456789abcdef", "aescbcencryptionsecret": key}}
    )
    assert (
        harness.documents(generated("v1.12", "controlplane", old))["v1alpha1"]["cluster"][
            "aescbcEncryptionSecret"
        ]
        == key
    )
    encryption = harness.documents(generated("v1.14", "controlplane", old))["KubeEtcdEncryptionConfig"]
    assert encryption["config"]["resources"][0]["providers"] == [
        {"aescbc": {"keys": [{"name": "key1", "secret": key}]}}
    ]
