import json

import pytest

from talm_py import errors
from talm_py.actions import machineconfig
from talm_py.talos import contract, schema
from talm_py.yamltree import reader
from tests import judges
from tests.meaning import meaning

VECTORS = [json.loads(line) for line in judges.data("vectors/merge.jsonl").read_text().splitlines()]
V1_12 = schema.Schema(contract.parse("v1.12"))


def patched(vector):
    texts = [machineconfig.Text(f"patch{index}", text) for index, text in enumerate(vector["patches"])]
    return machineconfig.run(machineconfig.Text("base", vector["base"]), texts, V1_12, replace=False)


def named(name):
    return next(vector for vector in VECTORS if vector["name"] == name)


@pytest.mark.parametrize("vector", [v for v in VECTORS if "quirk/" not in v["name"]], ids=lambda v: v["name"])
def test_agrees_with_talosctl(vector):
    if vector.get("error"):
        with pytest.raises(errors.TalmError) as caught:
            patched(vector)
        assert all(problem.where for problem in caught.value.problems)
    elif all(text.lstrip().startswith(("- ", "[")) for text in vector["patches"]):
        assert reader.load_data(patched(vector).text, "ours") == reader.load_data(vector["result"], "theirs")
    else:
        assert meaning(patched(vector).text, V1_12) == meaning(vector["result"], V1_12)


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("endpoint-keeps-old-path", "cluster.controlPlane.endpoint", "https://new.example.com:443"),
        ("url-keeps-old-query", "apiUrl", "grpc://b.example.com:8090"),
        ("omitted-selector-and-min-size-are-erased", "provisioning.diskSelector.match", "!system_disk"),
        ("omitted-selector-and-min-size-are-erased", "provisioning.minSize", "10GiB"),
        ("percent-does-not-displace-bytes", "provisioning.maxSize", "50%"),
        ("json6902-retypes-base-scalars", "machine.nodeLabels", {"a": "yes", "b": "1.10", "c": "010"}),
        ("disk-selector-size-over-size", "machine.install.diskSelector.size", "<= 1TB"),
    ],
)
def test_quirk_loses_no_setting(name, path, value):
    assert reader.load_map(patched(named(f"quirk/{name}")).text, "ours").get(*path.split(".")) == value


def test_null_over_a_free_form_value_is_refused():
    with pytest.raises(errors.TalmError, match=r"patch0:4: .*maxPods.* cannot merge null"):
        patched(named("quirk/freeform-null-over-value"))


def test_deleting_a_missing_document_warns():
    vector = named("quirk/delete-missing-document")
    result = patched(vector)
    assert meaning(result.text, V1_12) == meaning(vector["base"], V1_12)
    assert "no such LinkConfig" in result.warnings[0].message
