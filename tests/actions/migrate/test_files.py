import pytest

from talm_py.actions.migrate.proof import compare, effective
from talm_py.secrets import redaction
from talm_py.yamltree import writer
from tests import harness
from tests.actions.migrate.helpers import FILE, changed_settings, loaded, migrated, settled, whole

CRI = "/etc/cri/conf.d/20-customization.part"
PROFILE = "/var/lib/kubelet/seccomp/profiles/audit.json"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


def entry(path, op="overwrite", content="a = 1\n", permissions=0o640):
    return {"path": path, "op": op, "content": content, "permissions": permissions}


def patch_of(*entries):
    return writer.dump_data({"machine": {"files": list(entries)}})


@pytest.mark.parametrize(
    ("entries", "name", "fields"),
    [
        ([entry(CRI, "create")], "CRICustomizationConfig/customization-file", {"content": "a = 1\n"}),
        (
            [entry("/etc/nfsmount.conf")],
            "EtcFileConfig/nfsmount.conf",
            {"mode": 0o640, "contents": "a = 1\n"},
        ),
        ([entry("/etc/a/b", permissions=0)], "EtcFileConfig/a/b", {"mode": 0o400}),
        ([entry("/etc/a"), entry("/etc/a", content="last")], "EtcFileConfig/a", {"contents": "last"}),
        (
            [entry("/etc/ssl/certs/ca-certificates.crt", "append", CERTIFICATE)],
            "TrustedRootsConfig/appended-",
            {"certificates": CERTIFICATE},
        ),
        (
            [entry("/etc/hosts", "append", "# ours\n192.0.2.9 a.lan a  # registry\n")],
            "StaticHostConfig/192.0.2.9",
            {"hostnames": ["a.lan", "a"]},
        ),
        (
            [entry(PROFILE, "create", '{"defaultAction": "SCMP_ACT_LOG"}')],
            "SeccompProfileConfig/audit.json",
            {"profile": {"defaultAction": "SCMP_ACT_LOG"}},
        ),
    ],
)
def test_a_file_goes_into_the_document_that_can_hold_it(tmp_path, entries, name, fields):
    result = migrated(tmp_path, whole(tmp_path, patch_of(*entries), role="worker"), "v1.15")
    found = harness.documents(result.out)
    [document] = (each for key, each in found.items() if key.startswith(name))
    assert fields.items() <= document.items()
    assert "files" not in found["v1alpha1"]["machine"]
    assert "same effective settings" in result.err


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([entry("/var/etc/a", "create")], "only under /etc"),
        ([entry("/etc/../var/a")], "only under /etc"),
        ([entry("/etc/lvm/lvm.conf")], "Talos manages"),
        ([entry("/etc/kubernetes/manifests/a.yaml", "create")], "Talos manages"),
        ([entry("/etc/a"), entry("/etc/a", "append")], "appended to"),
        ([entry("/etc/hosts", "append", "nonsense\n")], "not an address"),
        ([entry(CRI, "create"), entry(CRI, "create", "b = 2\n")], "only the first"),
        ([entry(PROFILE, "create", "{}")], "comes with v1.15"),
        ([{"path": CRI, "$patch": "delete"}], "in other files"),
    ],
)
def test_any_other_file_stays_with_the_reason(tmp_path, entries, reason):
    text = patch_of(*entries)
    result = migrated(tmp_path, text, "v1.14")
    assert result.out == text
    assert reason in result.err


@pytest.mark.parametrize(
    ("old", "new", "setting"),
    [
        ("mode: 0o640", "mode: 0", "file./etc/a.mode"),
        ("hunter2", "hunter3", "file./etc/a.contents"),
        ("name: customization-file", "name: z", "cri.fragments"),
    ],
)
def test_the_comparison_sees_a_file_change_and_shows_no_content(tmp_path, old, new, setting):
    other = "---\napiVersion: v1alpha1\nkind: CRICustomizationConfig\nname: m\ncontent: hunter4\n"
    given = whole(tmp_path, patch_of(entry("/etc/a", content="hunter2"), entry(CRI, "create")), role="worker")
    text = migrated(tmp_path, given + other, "v1.14").out
    sides = (effective.settings(loaded(each, "v1.14")) for each in (text, text.replace(old, new)))
    [difference] = compare.differences(*sides)
    assert difference.setting == setting
    assert "hunter" not in difference.describe(redaction.Redactor())


def test_layers_keep_their_say_over_each_file_and_secrets_stay_references(new_project):
    kept = entry("/etc/of-the-values")
    project = new_project("v1.13", values={"extraMachineFiles": [kept]})
    project.set_secret_values({"nut": "hunter2-hunter2"})
    project.add_node(facts="single-nic")
    secret = "    - {path: /etc/nut.conf, op: overwrite, permissions: 0o600, content: !ref nut}\n"
    project.write(
        FILE,
        patch_of(entry("/etc/a"), entry("/etc/b"), entry(CRI, "create"), kept | {"content": "b"}) + secret,
    )
    gone = [{"path": path, "$patch": "delete"} for path in ("/etc/a", CRI)]
    project.write(
        "patches/nodes/cp1/own.yaml",
        patch_of(*gone, entry("/etc/b", content="c"), entry(CRI, "create", "d = 1\n")),
    )
    dry, done = (project.ok("migrate", "--to", "v1.14", *flags) for flags in (["--dry-run"], []))
    assert changed_settings(done.out) == set()
    assert "templates and values are not converted" in done.err
    assert "hunter2" not in dry.out + dry.err + done.out + done.err + project.read(FILE)
    full = project.full()
    assert [each["path"] for each in full["v1alpha1"]["machine"]["files"]] == ["/etc/of-the-values"] * 2
    assert {key: each["contents"] for key, each in full.items() if key.startswith("EtcFileConfig")} == {
        "EtcFileConfig/b": "c",
        "EtcFileConfig/nut.conf": "hunter2-hunter2",
    }
    assert full["CRICustomizationConfig/customization-file"]["content"] == "d = 1\n"
    settled(project, "v1.14")


def test_a_second_cri_fragment_that_talos_ignored_does_not_come_to_life(new_project):
    project = new_project("v1.13", "cozystack")
    project.add_node(facts="single-nic")
    project.write(FILE, patch_of(entry(CRI, "create")))
    assert f"{FILE}:3: Talos reads only the first" in project.refused("migrate", "--to", "v1.14")


@pytest.mark.exhaustive
def test_a_patch_that_replaces_the_presets_files_replaces_its_documents(new_project):
    project = new_project("v1.13", "cozystack")
    project.add_node(facts="single-nic")
    own = [entry(CRI, "create"), entry("/etc/lvm/lvm.conf", content="devices {}\n")]
    project.write(FILE, patch_of({"$patch": "replace"}, *own))
    assert changed_settings(project.ok("migrate", "--to", "v1.14").out) == set()
    full = project.full()
    assert [each["content"] for key, each in full.items() if key.startswith("CRICustom")] == ["a = 1\n"]
    settled(project, "v1.14")


@pytest.mark.exhaustive
def test_what_an_add_on_writes_is_named_and_keeps_the_projects_patches_beside_it(old):
    old.write("charts/site/Chart.yaml", "apiVersion: v2\nname: site\nversion: 1.0.0\n")
    theirs = "charts/site/patches/cluster/a.yaml"
    old.write(theirs, patch_of(entry("/etc/a")) + "  udev: {rules: [first]}\n")
    old.append("Chart.yaml", "dependencies: [{name: site}]\n")
    old.write(FILE, patch_of(entry("/etc/a", content="b"), entry("/etc/b")) + "  udev: {rules: [second]}\n")
    result = old.ok("migrate", "--to", "v1.14")
    assert changed_settings(result.out) == set()
    assert f"{theirs}:2: machine.files stays in v1alpha1" in result.err
    assert "base charts and add-ons are not converted" in result.err
    assert [key for key in old.full() if key.startswith(("EtcFile", "Udev"))] == ["EtcFileConfig/b"]
