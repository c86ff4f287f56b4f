"""Real Helm and a real registry take our packages, and we take theirs."""

import json
import os
import shutil

import pytest

from tests import harness
from tests.packages import support
from tests.packages.support import helm


def publish(web, tmp_path, *versions):
    for version in versions:
        support.package(
            support.addon(tmp_path / "site", version, extensions=["siderolabs/iscsi-tools"]), web.folder
        )
    helm("repo", "index", web.folder)


@pytest.mark.exhaustive
def test_helm_indexes_and_pulls_our_package_and_we_pull_from_its_index(project, web, tmp_path):
    publish(web, tmp_path, "1.0.0", "1.2.0", "2.0.0")
    helm("pull", "site", "--repo", web.url, "--version", "1.2.0", "--untar", "-d", tmp_path / "pulled")
    project.add_node()
    project.ok("dependency", "add", "site", "--repository", web.url, "--version", "^1.0.0")
    assert (
        harness.Project(project.root / "charts/site").files()
        == harness.Project(tmp_path / "pulled/site").files()
    )
    assert "siderolabs/iscsi-tools" in project.ok("schematic").out
    project.ok("template", "-I", "--offline")
    assert project.full()["v1alpha1"]["machine"]["sysctls"]["site"] == "1.2.0"

    publish(web, tmp_path, "1.3.0")
    before = project.files()
    shutil.rmtree(project.root / "charts/site")
    project.ok("dependency", "build")
    assert project.files() == before
    assert "charts/site: 1.2.0 -> 1.3.0" in project.ok("dependency", "update").err


@pytest.mark.exhaustive
def test_ranges_choose_what_helm_chooses(project, web, tmp_path):
    publish(
        web,
        tmp_path,
        "0.3.1",
        "0.4.0",
        "1.0.0",
        "1.2.0",
        "1.2.9",
        "1.10.0",
        "1.11.0-rc.1",
        "2.0.0+b1",
        "3.0.0-rc.2",
    )
    ranges = [
        "",
        "*",
        "1.2.0",
        "1.2",
        "1.x",
        "^1.2.0",
        "~1.2.0",
        "^0.3.0",
        "~1",
        "^1.0.0-0",
        ">=0.0.0-0",
        "2.0.0",
    ]
    ranges += [
        "1.0 - 1.2",
        "1.0.0 - 1.2.0",
        ">=1.0, <1.10",
        "<1 || ~1.2",
        "3.0.0-rc.2",
        "<2.0.0",
        "^1 || 3.0.0-rc.1",
        "v1.2.9",
    ]
    for wanted in ranges:
        support.ask(project, {"name": "site", "repository": web.url, "version": wanted})
        project.ok("dependency", "update")
        chosen = helm("show", "chart", "site", "--repo", web.url, "--version", wanted)
        assert f"\nversion: {support.locked(project)['charts/site']}\n" in chosen, wanted


@pytest.mark.sampled
@pytest.mark.parametrize("passed", [False, True])
def test_a_repositorys_credentials_go_elsewhere_only_if_helm_was_told_so(
    project, web, site, tmp_path, passed
):
    with support.serve(tmp_path / "mirror") as mirror:
        support.package(site, mirror.folder)
        helm("repo", "index", mirror.folder, "--url", mirror.url)
        shutil.move(mirror.folder / "index.yaml", web.folder)
        web.private = True
        support.ask(project, {"name": "site", "repository": web.url})
        assert "HTTP 401\nhint: store credentials with `helm repo add" in project.refused(
            "dependency", "update"
        )
        helm("repo", "add", "ours", f"{web.url}/", *support.LOGIN, *["--pass-credentials"] * passed)
        project.ok("dependency", "update")
        helm("pull", "ours/site", "-d", tmp_path)
    assert mirror.seen == [f"Basic {support.BASIC}" if passed else None] * 2
    assert not any(support.PASSWORD.encode() in data for data in project.files().values())


def test_each_pulls_what_the_other_pushed(project, site, tmp_path):
    with support.registry(tmp_path / "registry") as host:
        address = f"oci://{host}/team/charts"
        ours = support.package(
            support.addon(site.root, "1.0.0+build.1", description="Ünïcode"), tmp_path / "out"
        )
        pushed = site.ok("push", ours, address)
        assert pushed.out == f"{address}/site:1.0.0_build.1\n"
        said = helm("pull", f"{address}/site", "--plain-http", "-d", tmp_path)
        assert pushed.err.strip() in said
        assert (tmp_path / ours.name).read_bytes() == ours.read_bytes()
        project.ok("dependency", "add", "site", "--repository", address)
        assert support.locked(project) == {"charts/site": "1.0.0+build.1"}

        newer = support.addon(site.root, "1.1.0", kernelArgs=["quiet"])
        helm("push", support.package(newer, tmp_path / "out"), address, "--plain-http")
        project.ok("dependency", "update", "--plain-http")
        assert harness.Project(project.root / "charts/site").files() == newer.files()

        assert "HTTP 404" in project.refused("dependency", "add", "other", "--repository", address)
        shutil.rmtree(project.root / "charts/site")
        for blob in (tmp_path / "registry").rglob("data"):
            if blob.is_file() and blob.read_bytes().startswith(b"\x1f\x8b"):
                blob.write_bytes(blob.read_bytes()[::-1])
        assert "another digest than its manifest gives" in project.refused("dependency", "build")


@pytest.mark.exhaustive
def test_a_registry_takes_the_credentials_that_helm_or_docker_stored(
    project, site, tmp_path, home, monkeypatch
):
    (tmp_path / "htpasswd").write_text(support.HTPASSWD)
    auth = {"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}
    file, docker = support.package(site, tmp_path / "out"), harness.Project(home / ".docker")
    with support.registry(tmp_path / "registry", auth) as host:
        push = ("push", file, f"oci://{host}/charts")
        assert f"HTTP 401\nhint: store credentials with `helm registry login {host}`" in site.refused(*push)
        docker.write("config.json", json.dumps({"auths": {host: {"auth": "b3BzOndyb25n"}}}))
        assert "HTTP 401" in site.refused(*push)
        helm("registry", "login", host, "--plain-http", *support.LOGIN)
        site.ok(*push)
        helm("registry", "logout", host)

        support.ask(project, {"name": "site", "repository": push[2]})
        assert "HTTP 401" in project.refused("dependency", "update")
        docker.write("config.json", json.dumps({"auths": {f"http://{host}": {"auth": support.BASIC}}}))
        project.ok("dependency", "update")

        answer = json.dumps({"Username": support.USER, "Secret": support.PASSWORD})
        docker.write("docker-credential-test", f"#!/bin/sh\necho '{answer}'\n")
        (docker.root / "docker-credential-test").chmod(0o755)
        monkeypatch.setenv("PATH", f"{docker.root}{os.pathsep}{os.environ['PATH']}")
        docker.write("config.json", json.dumps({"credsStore": "test"}))
        project.ok("dependency", "update")
        docker.write("config.json", "{")
        assert "config.json: cannot read the stored credentials" in project.refused("dependency", "update")


@pytest.mark.exhaustive
def test_a_registry_that_hands_out_tokens(project, site, web, tmp_path, home):
    key, tls = support.certificate(tmp_path)
    web.answer = support.issue_tokens(key, (tmp_path / "cert.pem").read_text())
    token = {"realm": web.url, "service": "test", "issuer": "test", "rootcertbundle": tls["certificate"]}
    file = support.package(site, tmp_path / "out")
    with support.registry(tmp_path / "registry", {"token": token}) as host:
        assert "HTTP 401" in site.refused("push", file, f"oci://{host}")
        harness.Project(home).write(
            ".docker/config.json", json.dumps({"auths": {host: {"auth": support.BASIC}}})
        )
        site.ok("push", file, f"oci://{host}")
        shutil.rmtree(home / ".docker")
        project.ok("dependency", "add", "site", "--repository", f"oci://{host}")
    assert support.locked(project) == {"charts/site": "1.0.0"}


@pytest.mark.exhaustive
def test_a_base_comes_from_a_registry_over_tls(tmp_path, monkeypatch):
    fleet = support.addon(tmp_path / "fleet", "1.2.0", extends={"name": "generic"})
    fleet.ok("dependency", "update")
    file, (_, tls) = support.package(fleet, tmp_path / "out"), support.certificate(tmp_path)
    with support.registry(tmp_path / "registry", tls=tls) as host:
        address = f"oci://{host}/charts"
        assert "certificate is not trusted" in fleet.refused("push", file, address)
        helm("push", file, address, "--ca-file", tls["certificate"])
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls["certificate"])
        harness.Project(tmp_path).ok(
            "init", "--root", "prod", "--extends", f"{address}/fleet", "--name", "prod"
        )
    prod = harness.Project(tmp_path / "prod")
    extends = support.chart_of(prod)["extends"]
    assert extends == {"name": "fleet", "version": "^1.2.0", "repository": address}
    assert list(support.locked(prod)) == ["charts/fleet", "charts/fleet/charts/generic"]


def test_what_helm_packed_brings_its_subcharts_and_loses_our_keys(project, site, tmp_path):
    needs = [{"name": "site", "version": "1.0.0", "repository": "file://../site"}]
    outer = support.addon(tmp_path / "outer", dependencies=needs, kernelArgs=["quiet"])
    helm("package", outer.root, "--dependency-update", "-d", tmp_path)
    shutil.rmtree(site.root)
    project.ok("dependency", "add", "outer", "--repository", "../outer-1.0.0.tgz")
    assert support.locked(project) == {"charts/outer": "1.0.0", "charts/outer/charts/site": "1.0.0"}
    assert "kernelArgs" not in project.read("charts/outer/Chart.yaml")


@pytest.mark.parametrize(
    "rules",
    ["\ufeff# note\r\n*.bak \r\n/top.txt\r\nnotes/\r\ndocs/*.md\r\n[^a-y]?.txt\r\n\\[x].txt", "!*.yaml"],
)
def test_helmignore_leaves_out_what_helm_leaves_out(site, tmp_path, rules):
    for name in ("a.bak", "top.txt", "notes", "docs/a.md", "z1.txt", "b1.txt", "[x].txt", "values.yaml"):
        site.write(f"files/{name}", "")
        site.write(name + "/a" * (name == "notes"), "")
    site.write("docs/deep/b.md", "")
    site.write(".helmignore", rules)
    helm("package", site.root, "-d", tmp_path / "helm")
    theirs = [name for name in support.names_in(tmp_path / "helm/site-1.0.0.tgz") if name != ".helmignore"]
    assert support.names_in(support.package(site, tmp_path / "out")) == theirs
    assert len(theirs) < len(site.files()) - 5
