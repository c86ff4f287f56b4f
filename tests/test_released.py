"""A project that a release wrote opens in every later one. Add a folder for each release; never change an old one.

Each holds the project without its secrets, and what each node was sent, with the secrets' paths in their place.
"""

import shutil

import pytest

from talm_py.talos import bundle
from talm_py.yamltree import nodes, reader, writer
from tests import harness, judges

RELEASES = sorted((judges.ROOT / "tests/released").glob("*/"))
SECRET_VALUES = {"registry": {"password": "made-at-test-time"}}


def without_secrets(text, project):
    for path, leaf in nodes.leaves(reader.load_map(project.read("secrets.yaml"), "secrets")):
        text = text.replace(writer.inline(leaf.text), f"SECRET.{nodes.spell_path(path)}")
    return text.replace(SECRET_VALUES["registry"]["password"], "SECRET.registry.password")


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_it_opens_and_its_nodes_get_what_they_got(release, tmp_path):
    project = harness.Project(shutil.copytree(release / "project", tmp_path / "project"))
    project.write("secrets.yaml", writer.dump_data(bundle.generate(rsa_service_account=False).data))
    project.set_secret_values(SECRET_VALUES)
    project.ok("template", "--check")
    project.ok("validate")
    expected = {path.name.partition(".")[0]: path.read_text() for path in release.glob("*.sent.yaml")}
    assert expected.keys() == {path.stem for path in project.root.glob("nodes/*.yaml")}
    for name, sent in expected.items():
        assert (
            without_secrets(project.ok("template", "-f", f"nodes/{name}.yaml", "--full").out, project) == sent
        )
    project.ok("init", "--update")
    project.ok("template", "-f", "nodes", "-I", "--offline", "--strict-charts")
