"""A project that builds on a base chart and takes add-ons, all of them folders under charts/."""

import json
import shutil

import pytest

from talm_py.talos import schematic
from tests import harness

INVENTORY = """\
defaults: {link: eth0, gateway: 192.0.2.1, values: {disks: [{match: {serial: S1}, role: system}]}}
nodes:
  cp1: {role: controlplane, address: 192.0.2.11/24}
  w1: {role: worker, address: 192.0.2.21/24}
"""
LABEL = "machine:\n  nodeLabels:\n    {{ Values.key }}: {{ Values.text }}\n"
SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "properties": {"key": {"type": "string"}, "text": {"type": "string", "description": "The label's text."}},
}


def chart(project, name, files=(), *, more="", under="", version="1.2.0"):
    folder = f"{under}charts/{name}"
    project.write(f"{folder}/Chart.yaml", f"apiVersion: v2\nname: {name}\nversion: {version}\n{more}")
    for path, text in dict(files).items():
        project.write(f"{folder}/{path}", text)


def labeller(project, name="label", **options):
    files = {
        "values.yaml": f"key: {name}\ntext: default\n",
        "values.schema.json": json.dumps(SCHEMA),
        "patches/cluster/label.yaml.j2": LABEL,
    }
    chart(project, name, files, **options)


def take(project, *entries):
    project.append("Chart.yaml", "dependencies:\n" + "".join(f"  - {entry}\n" for entry in entries))


def machine(project, node="w1"):
    project.ok("template", "-I", "--offline")
    return project.full(f"nodes/{node}.yaml")["v1alpha1"]["machine"]


def labels(project, node="w1"):
    return {key: text for key, text in machine(project, node).get("nodeLabels", {}).items() if "/" not in key}


def refused(project):
    return project.refused("template", "-I", "--offline")


@pytest.fixture
def project(new_project):
    made = new_project()
    made.write("inventory.yaml", INVENTORY)
    return made


@pytest.fixture
def extending(project):
    """It holds only its overrides. Its base, `fleet`, builds on a copy of the generic preset."""
    for name in ("templates", "values.yaml", "values.schema.json"):
        (project.root / "charts/fleet/charts/generic").mkdir(parents=True, exist_ok=True)
        shutil.move(project.root / name, project.root / "charts/fleet/charts/generic")
    (project.root / ".talm-preset.lock").unlink()
    chart(project, "generic", under="charts/fleet/")
    values = "timeServers: [ntp.example.com]\nnameservers: [192.0.2.53]\n"
    chart(project, "fleet", {"values.yaml": values}, more="extends: {name: generic}\n")
    project.append("Chart.yaml", "extends: {name: fleet, version: ^1.0.0}\n")
    project.write("values.yaml", "nameservers: [192.0.2.54]\n")
    return project


class TestAddons:
    def test_defaults_lie_under_the_values_at_its_name_or_alias(self, project):
        labeller(project)
        take(project, "{name: label}", "{name: label, alias: second}")
        project.append("values.yaml", "second: {key: second, text: given}\n")
        project.write("values/nodes/cp1.yaml", "label: {text: mine}\n")
        assert labels(project) == {"label": "default", "second": "given"}
        assert labels(project, "cp1") == {"label": "mine", "second": "given"}
        assert "label" not in project.read("nodes/w1.yaml")
        project.ok("validate", "--strict")

    @pytest.mark.sampled
    @pytest.mark.parametrize(
        ("condition", "values", "is_on"),
        [
            ("label.enabled", "", True),
            ("label.enabled", "label: {enabled: false}", False),
            ("features.labels", "features: {labels: false}", False),
            ("label.enabled, global.labels", "global: {labels: false}", False),
            ("label.enabled, global.labels", "global: {labels: false}\nlabel: {enabled: true}", True),
        ],
    )
    def test_the_first_condition_that_is_set_decides(self, project, condition, values, is_on):
        labeller(project)
        take(project, f'{{name: label, condition: "{condition}"}}')
        project.append("values.yaml", values + "\n")
        assert bool(labels(project)) == is_on

    def test_sets_choose_the_nodes_and_the_patches(self, project):
        labeller(project)
        chart(project, "roles", {"patches/sets/controlplane/a.yaml": "machine: {nodeLabels: {boss: a}}"})
        take(project, "{name: label, sets: [gpu]}", "{name: roles}")
        project.replace("inventory.yaml", "role: worker", "role: worker, sets: [gpu]")
        assert (labels(project), labels(project, "cp1")) == ({"label": "default"}, {"boss": "a"})
        project.ok("validate", "--strict")
        project.replace("Chart.yaml", "[gpu]", "[gpus]")
        assert "no node is in the set `gpus`" in project.ok("validate").err

    def test_nested_ones_get_their_parents_share_and_global(self, project):
        values = "inner: {text: from-outer, enabled: true}\n"
        more = "dependencies: [{name: label, alias: inner, condition: inner.enabled}]\n"
        chart(project, "outer", {"values.yaml": values}, more=more)
        labeller(project, under="charts/outer/")
        patch = "machine: {nodeLabels: {site: {{ Values.global.site }} }}\n".replace("{site", "{ site")
        project.write("charts/outer/charts/label/patches/cluster/site.yaml.j2", patch)
        take(project, "{name: outer}")
        project.append("values.yaml", "global: {site: ams}\n")
        assert labels(project) == {"label": "from-outer", "site": "ams"}
        project.append("values.yaml", "outer: {inner: {enabled: false}}\n")
        assert labels(project) == {}

    @pytest.mark.parametrize(
        ("values", "message"),
        [
            ("label: {text: [a]}", "`label.text` must be string"),
            ("label: {txet: a}", "unknown value `label.txet`"),
            ("lable: {text: a}", "did you mean `label`?"),
            ("label: false", "`label` must be a mapping"),
            ('label: {enabled: "false"}', "must be true or false"),
        ],
    )
    def test_its_schema_checks_its_values(self, project, values, message):
        labeller(project)
        take(project, "{name: label, condition: label.enabled}")
        project.write("values/sets/worker.yaml", values)
        project.write("values/sets/controlplane.yaml", values)
        error = refused(project)
        assert "values/sets/worker.yaml:1" in error
        assert message in error

    @pytest.mark.sampled
    @pytest.mark.parametrize(
        ("name", "patch", "message"),
        [
            ("a.yaml.j2", "{{ Values.endpoint }}", "there is no key `endpoint`"),
            ("a.yaml.j2", "{{ Files.get('../../values.yaml') }}", "outside the chart"),
            ("a.yaml.j2", "{{ Files.get('linked.yaml') }}", "outside the chart"),
            ("a.yaml.j2", "{{ Files.glob('../../*') }}", "outside the chart"),
            ("a.yaml.j2", "{% include 'templates/_config.j2' %}", "no template"),
            ("a.yaml.j2", "{{ Node.volumes }}", "volumes"),
            ("a.yaml.j2", "{{ Node._node.volumes }}", "unsafe"),
            ("a.yaml.j2", "{{ Installer.image }}", "Installer"),
            ("a.yaml", "machine: {nodeLabels: {a: !ref endpoint}}", "!ref nosy.endpoint"),
            ("a.yaml", "[{op: copy, from: /machine/token, path: /machine/nodeLabels/a}]", "JSON6902"),
            ("a.yaml", "machine: {token: abcdef.0123456789abcdef}", "may not change `machine.token`"),
        ],
    )
    def test_it_sees_only_its_own(self, project, name, patch, message):
        chart(project, "nosy", {f"patches/cluster/{name}": patch})
        (project.root / "charts/nosy/linked.yaml").symlink_to("../../values.yaml")
        take(project, "{name: nosy}")
        error = refused(project)
        assert f"charts/nosy/patches/cluster/{name}:1" in error
        assert message in error

    def test_it_includes_its_own_files_and_refers_to_its_own_secrets(self, project):
        files = {
            "patches/cluster/a.yaml.j2": "{% include 'templates/_env.j2' %}",
            "templates/_env.j2": "machine:\n  env:\n    TOKEN: !ref token\n    NOTE: {{ Files.get('note') }}\n",
            "note": "hello",
        }
        chart(project, "agent", files)
        take(project, "{name: agent}")
        project.set_secret_values({"agent": {"token": "correct-horse"}})
        assert machine(project)["env"] == {"TOKEN": "correct-horse", "NOTE": "hello"}
        said = project.ok("explain", "-f", "nodes/w1.yaml", "machine.env.TOKEN").out
        assert "add-on agent, charts/agent/templates/_env.j2:3, !ref agent.token" in said
        assert "correct-horse" not in said
        before = project.read("nodes/w1.yaml")
        project.forget_secrets()
        project.ok("template", "-I", "--offline")
        assert project.read("nodes/w1.yaml") == before

    def test_two_that_disagree_are_reported_until_a_patch_settles_it(self, project):
        labeller(project)
        take(project, "{name: label}", "{name: label, alias: second}")
        project.ok("template", "-I", "--offline")
        project.ok("validate", "--strict")
        project.append("values.yaml", "second: {text: other}\n")
        said = project.ok("validate").err
        assert (
            "label.yaml.j2:3: the add-ons `label` and `second` set `machine.nodeLabels.label` differently"
            in said
        )
        project.write("patches/cluster/mine.yaml", "machine: {nodeLabels: {label: mine}}\n")
        project.ok("validate", "--strict")
        assert labels(project) == {"label": "mine"}

    def test_removing_anothers_field_is_a_disagreement_and_overriding_ones_own_addon_is_not(self, project):
        patch = {"patches/cluster/a.yaml": "machine: {nodeLabels: {label: outer}}"}
        chart(project, "outer", patch, more="dependencies: [{name: label}]\n")
        labeller(project, under="charts/outer/")
        take(project, "{name: outer}")
        assert labels(project) == {"label": "outer"}
        project.ok("validate", "--strict")
        chart(
            project, "wiper", {"patches/cluster/a.yaml": "machine: {nodeLabels: {label: {$patch: delete}}}"}
        )
        project.append("Chart.yaml", "  - {name: wiper}\n")
        assert "`outer` and `wiper`" in project.ok("validate").err

    def test_extensions_add_up(self, project):
        chart(project, "a", more="extensions: [siderolabs/iscsi-tools]\nkernelArgs: [a=1]\n")
        chart(project, "b", more="extensions: [siderolabs/iscsi-tools, siderolabs/zfs]\n")
        take(project, "{name: a}", "{name: b, sets: [worker]}")
        project.set_values({"schematic": {"extensions": ["siderolabs/intel-ucode"]}})
        project.write("values/sets/worker.yaml", "schematic: {extraExtensions: [siderolabs/nfsd]}\n")
        project.write("values/nodes/w1.yaml", "schematic: {extraExtensions: [siderolabs/drbd]}\n")
        for node, names in (
            ("cp1", "intel-ucode iscsi-tools"),
            ("w1", "intel-ucode nfsd drbd iscsi-tools zfs"),
        ):
            wanted = schematic.Schematic(
                extensions=tuple(f"siderolabs/{name}" for name in names.split()), kernel_args=("a=1",)
            )
            assert wanted.id in machine(project, node)["install"]["image"]

    def test_a_named_image_cannot_take_extensions(self, project):
        chart(project, "a", more="extensions: [siderolabs/zfs]\n")
        take(project, "{name: a}")
        project.set_values({"image": "registry.example.com/installer:v1.12.6"})
        assert machine(project)["install"]["image"] == "registry.example.com/installer:v1.12.6"
        assert "the chart `a` needs siderolabs/zfs" in project.ok("validate").err

    def test_a_preset_with_its_own_image_keeps_its_extensions_and_says_what_changes(self, new_project):
        project = new_project("v1.12", "cozystack", folder="cozy")
        project.write("inventory.yaml", INVENTORY)
        chart(project, "a", more="extensions: [siderolabs/iscsi-tools]\n")
        assert "cannot take more extensions" in project.ok("dependency", "add", "a").err
        assert "cannot take more extensions" in project.ok("template", "-I", "--offline").err
        listed = project.ok("schematic").out
        assert "siderolabs/iscsi-tools" in listed
        assert "siderolabs/drbd" in listed

    @pytest.mark.parametrize(
        ("entry", "more", "message"),
        [
            ("{name: label, version: ^2}", "", "not in `^2`"),
            ("{name: label, version: newest}", "", "not a range of versions"),
            ("{name: lable}", "", "there is no charts/lable/Chart.yaml"),
            ("{name: label, tags: [a]}", "", "unknown key `tags`"),
            ("{name: ../label}", "", "cannot name a chart"),
            ("label", "", "this names no chart"),
            ("{name: label, alias: network}", "", "`network` is a value of the project"),
            ("{name: label}\n  - {name: label}", "", "listed twice"),
            ("{name: label}", 'talosVersion: ">=1.13"', "is for Talos >=1.13, and this is v1.12"),
        ],
    )
    def test_a_wrong_entry_is_an_error_at_its_line(self, project, entry, more, message):
        labeller(project, more=more)
        take(project, entry)
        error = refused(project)
        assert "Chart.yaml:" in error
        assert message in error

    @pytest.mark.parametrize(
        ("line", "hint"),
        [("dependancies: []", "`dependencies`"), ("talosVersion: v1.12", "`templateOptions`")],
    )
    def test_a_slip_in_the_projects_chart_is_not_passed_over(self, project, line, hint):
        project.append("Chart.yaml", line + "\n")
        assert hint in refused(project)

    def test_talms_own_dependencies_are_no_addons(self, project):
        take(project, '{name: talm, version: ">=0.1", repository: "file://../talm"}', "{name: generic}")
        assert "warning" not in project.ok("template", "-I", "--offline").err


class TestBases:
    @pytest.mark.parametrize("version", harness.SHAPES)
    def test_the_project_holds_only_its_overrides(self, extending, version):
        extending.pin(version)
        extending.ok("template", "-I", "--offline")
        extending.ok("validate", "--strict")
        text = extending.ok("template", "-f", "nodes/cp1.yaml", "--full").out
        assert ("ntp.example.com" in text, "192.0.2.54" in text, "192.0.2.53" in text) == (True, True, False)
        if version != "v1.14":
            extending.talosctl_accepts(text)

    def test_patches_and_values_lie_below_the_projects_scope_by_scope(self, extending):
        labeller(extending, under="charts/fleet/")
        extending.append("charts/fleet/Chart.yaml", "dependencies: [{name: label}]\n")
        for folder, keys in (
            ("charts/fleet/patches/cluster", "label a b c"),
            ("patches/cluster", "a b c"),
            ("charts/fleet/patches/sets/worker", "b c"),
            ("patches/sets/worker", "c"),
        ):
            entries = ", ".join(f"{key}: {folder.replace('/', '.')}" for key in keys.split())
            weight = 900 if "fleet" in folder else 100
            extending.write(f"{folder}/{weight}-x.yaml", f"machine: {{nodeLabels: {{{entries}}}}}")
        extending.write("charts/fleet/values/sets/worker.yaml", "timeServers: [workers.example.com]\n")
        assert labels(extending) == {
            "label": "charts.fleet.patches.cluster",
            "a": "patches.cluster",
            "b": "charts.fleet.patches.sets.worker",
            "c": "patches.sets.worker",
        }
        assert machine(extending)["time"]["servers"] == ["workers.example.com"]

    def test_a_template_of_the_project_wins_and_can_include_the_bases(self, extending):
        own = '{% include "charts/fleet/charts/generic/templates/worker.yaml" %}\n---\nmachine: {nodeLabels: {a: b}}\n'
        extending.write("templates/worker.yaml", own)
        assert (labels(extending), labels(extending, "cp1")) == ({"a": "b"}, {})

    def test_a_base_brings_its_schema_its_files_and_its_manifests(self, extending):
        extra = {"properties": {"site": {"type": "string"}}}
        extending.write("charts/fleet/values.extra.schema.json", json.dumps(extra))
        extending.write(
            "charts/fleet/manifests/ns.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"
        )
        extending.append("charts/fleet/values.yaml", "manifests: [manifests]\nsite: ams\n")
        extending.ok("template", "-I", "--offline")
        assert "name: manifests-ns" in extending.read("nodes/cp1.yaml")
        extending.append("values.yaml", "site: [a]\n")
        assert "values.yaml:2: `site` must be string" in refused(extending)

    def test_migrate_sends_a_charts_old_field_back_to_the_chart(self, extending):
        extending.write("charts/fleet/patches/cluster/a.yaml", "machine:\n  nodeAnnotations: {a: b}\n")
        labeller(extending)
        take(extending, "{name: label}")
        extending.ok("template", "-I", "--offline")
        said = extending.refused("migrate", "--to", "v1.14", "--kubernetes-version", "v1.35.0")
        assert "charts/fleet/patches/cluster/a.yaml:2" in said
        assert "charts/label/patches/cluster/label.yaml.j2:2" in said
        assert "`talm-py dependency update`" in said
        assert "init --update" not in said

    def test_an_error_in_a_bases_template_names_its_file(self, extending):
        extending.write("charts/fleet/templates/_config.j2", "\n{{ Values.nothing }}\n")
        assert "charts/fleet/templates/_config.j2:2" in refused(extending)

    def test_a_shipped_chart_that_is_not_vendored_is_used_with_a_warning(self, extending):
        extending.ok("template", "-I", "--offline")
        before = extending.read("nodes/cp1.yaml")
        shutil.rmtree(extending.root / "charts/fleet/charts")
        extending.append("values.yaml", f"endpoint: {harness.ENDPOINT}\n")
        assert "dependency update" in extending.ok("template", "-I", "--offline").err
        assert extending.read("nodes/cp1.yaml") == before

    def test_explain_names_the_chart_the_line_and_the_value(self, extending):
        labeller(extending)
        switch = "{% if Values.on %}\nmachine: {sysctls: {vm.swappiness: '10'}}\n{% endif %}\n"
        chart(
            extending,
            "tuning",
            {"patches/cluster/a.yaml.j2": switch, "values.yaml": "on: true\noff: false\n"},
        )
        take(extending, "{name: label}", "{name: tuning}")
        extending.append("values.yaml", "label: {text: given}\nclusterName: given\n")
        extending.ok("template", "-I", "--offline")

        def winner(path):
            (found,) = json.loads(extending.ok("explain", "-f", "nodes/w1.yaml", path, "-o", "json").out)
            return found["winner"]

        label = winner("machine.nodeLabels.label")
        assert (label["layer"], label["source"]) == (
            "add-on label",
            "charts/label/patches/cluster/label.yaml.j2:3",
        )
        assert label["values"] == {"label.text": "values.yaml:2"}
        assert winner("machine.sysctls")["values"] == {"tuning.on": "charts/tuning/values.yaml:1"}
        server = winner("machine.time.servers")
        assert server["values"] == {"timeServers[0]": "charts/fleet/values.yaml:1"}
        file, _, line = server["template"].rpartition(":")
        assert "Values.timeServers" in extending.read(file).splitlines()[int(line) - 1]
        assert list(winner("LinkConfig/eth0.addresses")["values"].values()) == ["inventory.yaml:4"]
