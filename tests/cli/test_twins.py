"""What may reach an encrypted twin, and which of a plain file and its twin may replace the other."""

import os
import random
import shutil

import pytest

from talm_py import errors
from talm_py.secrets import age, plaintext
from talm_py.yamltree import reader, writer
from tests import harness

PLAIN, TWIN = "values-secret.yaml", "values-secret.encrypted.yaml"
TWINS = {
    "secrets.yaml": "secrets.encrypted.yaml",
    "talosconfig": "talosconfig.encrypted",
    "kubeconfig": "kubeconfig.encrypted",
    PLAIN: TWIN,
}
MISREAD = [
    *(
        f"password: {value}"
        for value in (
            *("!Zq871", "!!Zq871", "! Zq871", "!Zq871 x", "!<Zq871> x", "!Zq871!x", "!!set {Zq871}"),
            *(
                "&Zq871",
                "&Zq871 x",
                "*Zq871",
                "#Zq871",
                "{Zq871}",
                "{Zq871,Zq871}",
                "{Zq871:x}",
                "{Zq871: x}",
            ),
            *(
                "[Zq871: x]",
                "[{Zq871}]",
                '{"Zq871": "x"}',
                "Zq871: x",
                "Zq871:",
                "@Zq871",
                "%Zq871",
                "|Zq871",
            ),
            *("871", "0x871", "871e3", "!!int 871", "[871]", "'Zq871", '"Zq871\\q"', "ENC[AGE,data:Zq871]"),
            *("\n  Zq871:", "\n  ? Zq871", "\n  - Zq871:", "\n  Zq871$x: y", "\n  alice: 871"),
        )
    ),
    *("wifi: {Zq871}", "wifi: {Zq871!: x}", "wifi: 00871", "wifi: 87100000", "pin: 871", "{password:Zq871}"),
    "password: x #Zq871",
    "env: [{name: DB_PASSWORD, value: 871}]",
    "tokens: {a: &a Zq871, *a : b}",
    "tokens:\n  Zq871Zq871Zq871Zq871: alice",
    "x: {a: &a 871, password: *a}",
]


@pytest.mark.parametrize("text", MISREAD)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_what_yaml_misreads_is_refused_unseen(text, saved):
    text = text if text.startswith("{") else f"user: é\n{text}\n"
    with pytest.raises(errors.TalmError) as raised:
        plaintext.load_for_twin(saved(text), PLAIN, None)
    assert "871" not in f"{raised.value} {raised.value.hints}"
    assert all(each.where.line and each.hint for each in raised.value.problems)


@pytest.mark.parametrize(
    "text",
    [
        "db: {user: a, password: b, port: 5432, tls: true, ratio: 0.5, proxy: null}\nnone:\nempty: {}\n",
        "password: '!a' # note\ntoken: !!str 12345678\nlater: # to come\npin: '1234'\nday: 2026-01-02\n",
        "base: &base\n  password: &p x\nother:\n  <<: *base\n  token: *p\n",
        "passwords:\n  alice: a\n  r.example:5000: b\n  'CN=bob': c\nsecrets:\n  retries: 3\n",
        "preferences: {}\nusers:\n- name: a@b\n  user:\n    exec: {env: null, provideClusterInfo: false}\n",
        '{"token": "a", "list": ["b", {"c": null}]}',
    ],
)
def test_ordinary_yaml_passes(text):
    assert plaintext.load_for_twin(text, PLAIN, None).data() == reader.load_data(text, PLAIN)


def test_no_random_password_shows_in_a_twin_or_an_error():
    chance, key = random.Random(1), age.read_key(age.new_key_file(), "key")
    pieces, passed = [*"!&*{}[]:,#?-|>'\"% ", ": ", "Zq", "Zq", "871"], 0
    for _ in range(3000):
        text = "password: " + "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        try:
            shown = writer.dump([plaintext.load_for_twin(text, PLAIN, None)])
        except errors.TalmError as error:
            shown = f"{error} {error.hints}"
        else:
            passed += 1
            sealed = writer.dump([age.seal(reader.load_map(shown, PLAIN), key)])
            shown = "".join(part.partition("]")[2] for part in f"]{sealed}".split(age.PREFIX))
        assert "Zq" not in shown and "871" not in shown, text
    assert passed > 500


def test_every_writer_of_a_twin_refuses(project):
    project.write(PLAIN, "user: a\npassword: !Zq871\n")
    said = project.refused("init", "--encrypt")
    assert f"{PLAIN}:2: " in said and "single quotes" in said and "Zq871" not in said
    project.write(PLAIN, "password: {Zq871, Zq871}\n")
    said = project.run("validate", "--values", PLAIN, "-f", project.add_node()).err
    assert "a key is repeated" in said and "Zq871" not in said
    project.append("talosconfig", "password: {Zq871}\n")
    assert "talosconfig.encrypted was not updated" in project.ok("talosconfig").err
    assert "Zq871" not in project.read("talosconfig.encrypted")
    (project.root / "talosconfig.encrypted").unlink()
    assert "single quotes" in project.refused("init", "--preset", "generic", "--name", "a", "--force")


def test_a_number_that_a_twin_already_shows_stays(project):
    project.write(PLAIN, "asn: 4200000000\ntoken: a\n")
    project.write(TWIN, "asn: 4200000000\ntoken: a\n")
    project.ok("init", "--encrypt")
    project.replace(PLAIN, "token: a", "token: b")
    assert "`asn` is a number" in project.ok("init", "--encrypt").err


def change(project, name, value):
    data = reader.load_data(project.read(name), name) if (project.root / name).exists() else {}
    if name == "secrets.yaml":
        data["cluster"]["id"] = value * 43 + "="
    else:
        data["note"] = value
    project.write(name, writer.dump_data(data))


@pytest.fixture
def pull(project, tmp_path):
    """Bring in a twin that a colleague changed. It is given the older file time."""
    project.write("kubeconfig", "kind: Config\n")
    project.write(PLAIN, "token: a\n")
    project.ok("init", "--encrypt")
    colleague = harness.Project(shutil.copytree(project.root, tmp_path / "colleague"))

    def pull(name):
        change(colleague, name, "A")
        colleague.ok("init", "--encrypt")
        os.utime(shutil.copy(colleague.root / TWINS[name], project.root), (1, 1))
        return colleague.read(name)

    return pull


@pytest.mark.sampled
@pytest.mark.parametrize("name", TWINS)
def test_an_older_plain_file_is_noticed_and_never_replaces_its_twin(project, pull, name):
    theirs = pull(name)
    for command in (["validate"], ["talosconfig"], ["dependency", "list"], ["init", "--update"]):
        before = project.read(name)
        assert f"warning: {name}: this is older than {TWINS[name]}" in project.run(*command).err
        project.write(name, before)
    for flags in ([], ["--force"]):
        assert f"move {name} away" in project.refused("init", "--encrypt", *flags)
    assert "the twin is newer" in project.refused("init", "--decrypt")
    (project.root / name).unlink()
    project.ok("init", "--decrypt")
    assert reader.load_data(project.read(name), name) == reader.load_data(theirs, name)
    change(project, name, "E")
    assert project.ok("init", "--encrypt").err == f"Wrote {TWINS[name]}\n"


@pytest.mark.parametrize(("name", "listed"), [("secrets.yaml", ""), (PLAIN, PLAIN), (PLAIN, TWIN)])
def test_no_config_is_made_from_older_secrets(project, pull, name, listed):
    file = project.add_node()
    project.replace("Chart.yaml", "valueFiles: []", f"valueFiles: [{listed}]")
    pull(name)
    assert f"error: stopped, as {name} is older" in project.refused("template", "-f", file, "--full")


@pytest.mark.sampled
@pytest.mark.parametrize("cause", ["both changed", "no note", "damaged note", "old copy"])
def test_where_it_cannot_be_told_both_ways_are_named(project, pull, cause):
    old = project.read(PLAIN)
    if cause == "both changed":
        pull(PLAIN)
    change(project, PLAIN, "E")
    if cause == "no note":
        shutil.rmtree(project.root / ".talm-py")
    elif cause == "damaged note":
        project.write(f".talm-py/twins/{PLAIN}", "\0")
    elif cause == "old copy":
        project.ok("init", "--encrypt")
        project.write(PLAIN, old)
    said = project.refused("init", "--encrypt")
    assert "cannot tell which is newer" in said and f"move {PLAIN} away" in said and "--force" in said
    assert project.ok("init", "--encrypt", "--force").err == f"Wrote {TWIN}\n"


def test_force_never_replaces_the_cluster_s_secrets(project):
    shutil.rmtree(project.root / ".talm-py")
    change(project, "secrets.yaml", "E")
    assert "move secrets.encrypted.yaml away" in project.refused("init", "--encrypt", "--force")
    (project.root / "secrets.encrypted.yaml").unlink()
    assert project.ok("init", "--encrypt").err == "Wrote secrets.encrypted.yaml\n"


def test_edits_need_no_flag_after_any_command_has_seen_the_files_agree(project, monkeypatch):
    shutil.rmtree(project.root / ".talm-py")
    project.ok("talosconfig")
    project.write("secrets.yaml", "# mine\r\n" + project.read("secrets.yaml").replace("\n", "\r\n"))
    with monkeypatch.context() as patch:
        patch.setattr(age.Key, "decrypt", lambda *_: pytest.fail("files that agree need no decryption"))
        assert "warning" not in project.ok("dependency", "list").err
    change(project, "talosconfig", "E")
    assert "warning" not in project.ok("dependency", "list").err
    assert project.ok("init", "--encrypt").err == "Wrote talosconfig.encrypted\n"


def test_a_changed_twin_is_noticed_without_the_key(project, pull):
    (project.root / "talm.key").unlink()
    assert "warning" not in project.ok("dependency", "list").err
    pull("talosconfig")
    assert "talosconfig: this may be older" in project.ok("dependency", "list").err
