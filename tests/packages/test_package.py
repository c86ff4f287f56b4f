"""`package` and `push` give the same bytes each time, and never a cluster's own files."""

import os

import pytest

from tests import harness
from tests.packages import support


def test_the_same_files_give_the_same_bytes(site, tmp_path):
    (site.root / "icon.png").write_bytes(b"\x89PNG\r\n\0\xff")
    first = support.package(site, tmp_path / "out").read_bytes()
    site.write("Chart.yaml", "\ufeff" + site.read("Chart.yaml").replace("\n", "\r\n"))
    os.utime(site.root / "Chart.yaml", (1, 1))
    (site.root / "icon.png").chmod(0o700)
    for extra in (".git/config", ".DS_Store", "charts/talm/Chart.yaml"):
        site.write(extra, "x")
    for _ in range(2):
        assert site.ok("package", ".").out == "site-1.0.0.tgz\n"
        assert (site.root / "site-1.0.0.tgz").read_bytes() == first


def test_a_project_is_packed_only_once_its_own_files_are_ignored(project, tmp_path):
    project.add_node()
    error = project.refused("package", ".")
    private = error.splitlines()[0].rpartition(": ")[2].split(", ")
    assert {"facts/", "nodes/", "secrets.yaml", "secrets.encrypted.yaml", "talm.key", "talosconfig"} <= set(
        private
    )
    project.write(".helmignore", "\n".join(private))
    packed = support.names_in(support.package(project, tmp_path / "out"))
    assert {name.partition("/")[0] for name in packed} == {
        "Chart.yaml",
        "templates",
        "values.schema.json",
        "values.yaml",
    }


@pytest.mark.parametrize("name", ["talm.key", "secrets.yaml", "secrets.encrypted.yaml", "talosconfig"])
def test_a_secret_is_known_under_any_name(project, site, name):
    site.write("files/copy.txt", project.read(name))
    error = site.refused("package", ".")
    assert "files/copy.txt:" in error and "a chart cannot hold" in error


def test_push_looks_into_what_another_program_packed(project, site, tmp_path):
    entries = [
        ("site/Chart.yaml", site.read("Chart.yaml").encode()),
        ("site/.key", project.read("talm.key").encode()),
    ]
    file = support.tar(tmp_path / "site.tgz", entries)
    assert "cannot hold a private key" in site.refused("push", file, "oci://127.0.0.1:1/charts")
    assert site.run("push", file, "http://127.0.0.1:1").code == 2


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("Chart.yaml", "name: site\nversion: 1.2\n", "Chart.yaml:2: '1.2' cannot be the `version`"),
        ("Chart.yaml", "name: ../site\nversion: 1.2.0\n", "Chart.yaml:1: '../site' cannot be the `name`"),
        (
            "Chart.yaml",
            "name: a\nversion: 1.2.0\nextends: {name: b, repository: 'file://../b'}",
            "nobody else can take it",
        ),
        (".helmignore", "\n**/x\n", ".helmignore:2: Helm has no `**`"),
        (".helmignore", "*.md\n!README.md\n", "this ignores Chart.yaml"),
        ("old/cp1.yaml", '# talm: nodes=["192.0.2.1"], templates=["t"]\n', "cannot hold a node's modeline"),
    ],
)
def test_a_chart_that_cannot_be_shared_is_refused(site, name, text, error):
    site.write(name, text)
    assert error in site.refused("package", ".")


def test_a_link_is_not_followed(site, tmp_path):
    harness.Project(tmp_path).write("elsewhere.txt", "private")
    (site.root / "notes.txt").symlink_to("../elsewhere.txt")
    assert "notes.txt: a chart holds only plain files" in site.refused("package", ".")
