"""`manifests diff` and `manifests sync`, against a real kube-apiserver."""

import base64
import itertools
import json
import types

import pytest

from talm_py.actions.manifests import before_upgrade
from talm_py.fleet import asking
from talm_py.kube import applying, client, model
from talm_py.machine import facts
from talm_py.yamltree import writer
from tests.fleet import support

FILE = "manifests/all.yaml"
FULL = {"path": "manifests", "sync": "full"}
MARK = "config.k8s.io/owning-inventory"
TALOS = "talos-bootstrap-manifests-inventory"
RBAC = "rbac.authorization.k8s.io"
_numbers = itertools.count()


def body(kind, name, namespace=None, version="v1", **rest):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | rest.pop("metadata", {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}


class Site:
    """A project, and a namespace and an API group of the same name, which no other test has."""

    def __init__(self, new_project, kube):
        self.name, self.kube = f"site{next(_numbers)}", kube
        self.project = new_project(folder=self.name, values={"manifests": [FULL], "endpoint": kube.url})
        self.project.replace("Chart.yaml", "name: generic", f"name: {self.name}")
        self.namespace, self.group = body("Namespace", self.name), f"{self.name}.example.com"

    def settings(self, name, **data):
        return body("ConfigMap", name, self.name, data=data)

    def widget(self, name, **spec):
        return body("Widget", name, self.name, f"{self.group}/v1", spec=spec)

    def crd(self, **fields):
        schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        names = {"kind": "Widget", "plural": "widgets"}
        spec = {"group": self.group, "scope": "Namespaced", "names": names, "versions": [version]}
        return body(
            "CustomResourceDefinition", f"widgets.{self.group}", None, "apiextensions.k8s.io/v1", spec=spec
        )

    def declare(self, *objects):
        self.project.write(FILE, "---\n".join(map(writer.dump_data, objects)))

    def run(self, verb, *flags, code=0):
        result = self.project.run("manifests", verb, "--kubeconfig", self.kube.kubeconfig, *flags)
        assert result.code == code, result.err
        return result

    def actions(self, *flags):
        found = json.loads(self.run("diff", "-o", "json", *flags, code=3).out)
        return [(each["action"], each["name"]) for each in found["changes"]]

    def live(self, each):
        metadata = each["metadata"]
        return self.kube.get(each["apiVersion"], each["kind"], metadata["name"], metadata.get("namespace"))

    def is_there(self, each):
        """No controller finishes the deletion of a namespace here."""
        found = self.live(each)
        return found is not None and "deletionTimestamp" not in found["metadata"]

    def put_as(self, manager, *objects):
        async def send(_):
            api = client.Client(self.kube.context, self.kube.url, 30)
            await applying.apply_all(api, objects, manager)
            await api.aclose()

        asking.ask_one(None, send)


@pytest.fixture
def site(new_project, kube):
    return Site(new_project, kube)


@pytest.mark.exhaustive
def test_create_update_and_prune(site):
    a, b, crd = (
        site.settings("a", colour="red", size="1"),
        site.settings("b"),
        site.crd(x={"type": "integer"}),
    )
    site.declare(site.widget("w", x=1), a, b, crd, site.namespace)
    order = [site.name, f"widgets.{site.group}", "a", "b", "w"]
    assert site.actions() == [("create", name) for name in order]
    assert site.live(site.namespace) is None
    site.run("sync")
    assert site.live(site.widget("w"))["spec"] == {"x": 1}
    assert "No differences: 5 compared." in site.run("diff").err

    site.put_as("someone", site.settings("a", colour="green", theirs="kept"))
    crd = site.crd(x={"type": "integer"}, z={"type": "integer"})
    site.declare(site.widget("w", z=2), site.settings("a", colour="red"), crd, site.namespace)
    assert "@ data.colour\n- green\n+ red\n" in site.run("diff", code=3).out
    assert "with 1 to prune" in site.run("sync", code=1).err
    assert site.is_there(b) and site.live(a)["data"]["colour"] == "green"
    done = json.loads(site.run("sync", "--yes", "-o", "json").out)["changes"]
    assert [(each["action"], each["done"]) for each in done] == [("update", True)] * 3 + [("prune", True)]
    assert site.live(a)["data"] == {"colour": "red", "theirs": "kept"}
    assert (site.live(b), site.live(site.widget("w"))["spec"]) == (None, {"z": 2})
    site.run("diff")


def test_someone_elses_object_is_neither_changed_nor_pruned(site):
    theirs, replaced = site.settings("theirs", a="1"), site.settings("replaced")
    site.put_as("someone", site.namespace, theirs)
    site.declare(site.settings("theirs", a="2"), replaced)
    refusal = site.run("sync", "--yes", code=1).err
    assert f"{FILE}:1: ConfigMap {site.name}/theirs exists, and is someone else's" in refusal
    assert (site.live(theirs)["data"], site.live(replaced)) == ({"a": "1"}, None)
    site.declare(replaced)
    site.run("sync")
    site.kube.call("delete", site.kube.kind("v1", "ConfigMap"), "replaced", site.name)
    site.put_as("someone", replaced)
    site.project.set_values({"manifests": []})
    site.run("sync", "--yes")
    assert site.is_there(theirs) and site.is_there(replaced)


@pytest.mark.exhaustive
def test_a_namespace_and_a_crd_stay_while_they_hold_others_objects(site):
    crd, ours, theirs = site.crd(), site.widget("ours"), site.widget("theirs")
    site.declare(site.namespace, crd, ours)
    site.run("sync")
    owner = {"apiVersion": ours["apiVersion"], "kind": "Widget", "name": "ours"}
    owner["uid"] = site.live(ours)["metadata"]["uid"]
    child = body("ConfigMap", "child", site.name, metadata={"ownerReferences": [owner]})
    site.put_as("someone", theirs, child, body("ServiceAccount", "default", site.name))
    site.project.set_values({"manifests": []})
    said = site.run("sync", "--yes").err
    assert said.count(f"is kept: deleting it would delete Widget {site.name}/theirs\n") == 2
    assert list(map(site.is_there, [site.namespace, crd, theirs, ours])) == [True, True, True, False]
    # As the garbage collector and the other owner would.
    site.kube.call("delete", site.kube.kind("v1", "ConfigMap"), "child", site.name)
    site.kube.call("delete", site.kube.kind(ours["apiVersion"], "Widget"), "theirs", site.name)
    site.run("sync", "--yes")
    assert not site.is_there(site.namespace) and not site.is_there(crd)


@pytest.mark.exhaustive
def test_what_appears_while_the_question_is_open_is_safe(site, monkeypatch):
    late = site.settings("late", whose="theirs")
    site.declare(site.namespace)
    site.run("sync")
    monkeypatch.setattr("talm_py.cli.console.Console.confirm", lambda *_: not site.put_as("someone", late))
    site.project.set_values({"manifests": []})
    assert "is kept" in site.run("sync").err
    assert site.is_there(site.namespace)

    site.project.set_values({"manifests": [FULL]})
    site.declare(site.namespace, site.settings("old"))
    site.run("sync")
    late = site.settings("later", whose="theirs")
    site.declare(site.namespace, site.settings("later", whose="ours"))
    assert "someone else has made" in site.run("sync", code=1).err
    assert site.live(late)["data"] == {"whose": "theirs"} and site.is_there(site.settings("old"))


@pytest.mark.exhaustive
def test_from_plain_to_full_and_back(site):
    role = body("ClusterRole", f"{site.name}:view", "stray", f"{RBAC}/v1")
    keys = {f"_{site.name}__view_{RBAC}_ClusterRole": "", f"{site.name}_a__ConfigMap": ""}
    listing, others = body("ConfigMap", TALOS, "kube-system"), {"kube-system_coredns__ConfigMap": ""}
    a = site.settings("a", one="1", two="2")
    marked = a | {"metadata": a["metadata"] | {"annotations": {MARK: TALOS}}}
    site.put_as("talos", site.namespace, marked, role, listing | {"data": keys | others})
    site.declare(a, role)
    assert site.run("sync", "--yes", code=1).err.count("exists, and is Talos's") == 2
    site.run("sync", "--adopt", code=1)
    site.run("sync", "--adopt", "--yes")
    assert site.live(listing)["data"] == others
    site.declare(site.settings("a", one="1"), role)
    site.run("sync")
    assert site.live(a)["data"] == {"one": "1"}

    # A node that still has the plain entry lists its objects again.
    site.put_as("talos", listing | {"data": keys | others})
    site.run("sync")
    assert site.live(listing)["data"] == others

    site.project.set_values({"manifests": ["manifests"]})
    assert [action for action, _ in site.actions()] == ["release", "release"]
    site.run("sync")
    assert "annotations" not in site.live(a)["metadata"]
    site.project.set_values({"manifests": []})
    site.run("diff")


@pytest.mark.exhaustive
def test_two_projects_on_one_cluster(site, new_project, kube):
    other, ours = Site(new_project, kube), site.settings("ours")
    site.declare(site.namespace, ours)
    site.run("sync")
    other.declare(ours)
    assert f"is the project {site.name}'s" in other.run("sync", "--yes", code=1).err
    other.declare(site.settings("theirs"))
    other.run("sync", "--yes")
    other.project.replace("Chart.yaml", f"name: {other.name}", f"name: {site.name}")
    secrets = other.project.read("secrets.yaml")
    identifier = secrets.partition(" id: ")[2].split()[0]
    other.project.replace("secrets.yaml", identifier, base64.b64encode(b"x" * 32).decode())
    assert "another project with the same name" in other.run("sync", "--yes", code=1).err
    site.project.forget_secrets()
    site.run("diff")


@pytest.mark.exhaustive
def test_a_run_that_broke_off_loses_no_object(site, monkeypatch):
    a, real = site.settings("a"), client.Client.apply

    async def lose_the_answer(self, kind, sent, **options):
        found = await real(self, kind, sent, **options)
        if sent["metadata"]["name"] == "a" and not options.get("dry_run"):
            raise model.SilenceError("it hung up")
        return found

    site.declare(site.namespace, a, site.settings("b"))
    with monkeypatch.context() as patch:
        patch.setattr(client.Client, "apply", lose_the_answer)
        found = json.loads(site.run("sync", "-o", "json", code=1).out)
    assert [each["done"] for each in found["changes"]] == [True, False, False]
    site.declare(site.namespace, site.settings("b"))
    assert site.actions() == [("create", "b"), ("prune", "a")]


@pytest.mark.exhaustive
def test_bad_input_changes_nothing(site):
    a = site.settings("a")
    site.declare(site.namespace, a)
    site.run("sync")
    for bad, message in [
        (site.settings("Upper"), "is invalid"),
        (site.settings("b") | {"dat": {}}, "field not declared"),
        (body("ConfigMop", "b"), "has no kind ConfigMop in v1"),
        (body("ConfigMap", "b", "absent"), 'namespaces "absent" not found'),
    ]:
        site.declare(site.namespace, site.settings("first"), bad)
        said = site.run("sync", "--yes", code=1).err
        assert f"error: {FILE}:" in said and message in said
    (site.project.root / FILE).unlink()
    assert "holds no .yaml" in site.run("sync", "--yes", code=1).err
    assert site.is_there(a) and not site.is_there(site.settings("first"))


@pytest.mark.exhaustive
def test_secrets_arrive_and_never_show(site):
    header = "apiVersion: v1\nkind: %s\nmetadata: {name: db, namespace: " + site.name + "%s}\n"
    secret = header % ("Secret", "") + "stringData: {password: !ref db.password, pin: 0123}\n"
    copy = header % ("ConfigMap", "") + "data: {password: !ref db.password}\n"
    site.declare(site.namespace)
    shown = []
    for password, text in [("first-secret", secret), ("second secret", secret.replace(", pin: 0123", ""))]:
        site.project.set_secret_values({"db": {"password": password}})
        site.project.write("manifests/db.yaml", f"{text}---\n{copy}")
        shown += [site.run("diff", code=3), site.run("diff", "-o", "json", code=3), site.run("sync")]
        data = site.live(body("Secret", "db", site.name))["data"]
        assert base64.b64decode(data["password"]).decode() == password
        assert data.get("pin") == ("MDEyMw==" if "pin" in text else None)
    site.project.write("manifests/db.yaml", header % ("Secret", ", labels: {a: !ref db.password}"))
    shown.append(site.run("sync", "--yes", "-o", "json", code=1))
    assert 'Invalid value: "***"' in shown[-1].err
    printed = "".join(each.out + each.err for each in shown)
    for word in ("first-secret", "second secret", "0123"):
        assert word not in printed and base64.b64encode(word.encode()).decode() not in printed


@pytest.mark.exhaustive
def test_diff_asks_kubernetes_too(site, lab):
    site.declare(site.namespace, site.settings("a", colour="red"))
    support.Cluster(site.project, lab, ["cp1"], "v1.12")
    site.project.ok("manifests", "sync")
    assert "No differences" in site.project.ok("diff").err
    site.project.replace(FILE, "red", "blue")
    result = site.project.run("diff")
    assert (result.code, result.err.splitlines()[-1]) == (3, "Nodes: 1 same. Manifests: 1 to update.")


@pytest.mark.exhaustive
def test_diff_says_when_kubernetes_was_not_asked(new_project, lab):
    project = new_project(values={"manifests": [FULL]})
    project.write(FILE, writer.dump_data(body("Namespace", "a")))
    support.Cluster(project, lab, ["cp1"], "v1.12")
    result = project.run("diff")
    assert (result.code, result.err.splitlines()[-1]) == (
        3,
        "Nodes: 1 same. Manifests: not compared in full.",
    )


@pytest.mark.exhaustive
def test_upgrade_k8s_names_what_it_deletes_and_spares_what_is_kept_in_sync(site, lab, monkeypatch):
    upgrades = []
    monkeypatch.setattr("talm_py.fleet.talosctl.run", lambda *given: upgrades.append(given) or 0)
    moved, gone, stays = map(site.settings, ("moved", "gone", "stays"))
    keys = {f"{site.name}_{name}__ConfigMap": "" for name in ("moved", "gone", "stays")}
    site.put_as(
        "talos", site.namespace, moved, gone, stays, body("ConfigMap", TALOS, "kube-system", data=keys)
    )
    site.declare(moved)

    def with_manifests(machine):
        held = facts.Facts.of(before_upgrade.MANIFESTS, {"99-app": [stays]})
        return types.SimpleNamespace(facts=lambda: facts.Facts([*machine.facts().resources, *held.resources]))

    site.project.pin("v1.13")
    support.Cluster(site.project, lab, ["cp1"], "v1.13", extend=with_manifests)
    upgrade = ("upgrade-k8s", "--to", "1.36.0")
    assert f"{FILE}:1: ConfigMap {site.name}/moved is still on Talos's list" in site.project.refused(*upgrade)
    assert not upgrades
    site.run("sync", "--adopt", "--yes")
    said = site.project.ok(*upgrade).err
    assert f"ConfigMap {site.name}/gone is in no manifest any more, and will be deleted" in said
    assert (said.count("will be deleted"), len(upgrades)) == (1, 1)
