import contextlib
import copy
import json
import random
import subprocess
import sys
import textwrap

import pytest
import yaml

from talm_py import errors
from talm_py.yamltree import edit, nodes, reader

# What a round trip alone would respell, and what YAML libraries type differently from Talos.
AWKWARD = f"""\
numbers: [ 1.10, 0o17, 0644, 1_000, +1, 1e3, .5 ]
words:   {{ a: yes, b: "yes", c: True, d: ~, e: null, f: 2024-01-02, g: 02:00:5e:00:53:01 }}
tagged: !ref a.b\t# a tab
text: !!str 12
url: [https://example.com/a?b, 2001:db8::1]
long: {"word " * 40}end
wrapped: "one
  two \\u00e9"
base: &base
      deep: 1
merged:
   <<: *base
flat:
- x
indented:
    -   k: v
script: |
  # not a comment
  \ttab
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a:\n  b: 1.10  # pin\nc: 1\n", 'a:\n  b: "x y"  # pin\nc: 1\n'),
        ("a:\r\n  b:\r\n", 'a:\r\n  b: "x y"\r\n'),
        ("# old Mac\ra:\r  b:\r", '# old Mac\ra:\r  b: "x y"\r'),
        ("\ufeffa:\n  b: 1", '\ufeffa:\n  b: "x y"'),
        ("a: {b: 'it''s', c: 1}\n", "a: {b: 'x y', c: 1}\n"),
        ("a: {c: 1}\n", 'a: {b: "x y", c: 1}\n'),
        ("a:\n    # about c\n    c: 1\n", 'a:\n    b: "x y"\n    # about c\n    c: 1\n'),
        ("c: 1\n", 'c: 1\na:\n  b: "x y"\n'),
        ("a:  # none\nc: 1\n", 'a:  # none\n  b: "x y"\nc: 1\n'),
        ("", 'a:\n  b: "x y"\n'),
        ("# only this", '# only this\na:\n  b: "x y"\n'),
        ("null\n", 'a:\n  b: "x y"\n'),
        ("--- # one\n...\n", '--- # one\na:\n  b: "x y"\n...\n'),
        ("%YAML 1.1\n---\n  c: 1\n...\n---\n", '%YAML 1.1\n---\n  c: 1\n  a:\n    b: "x y"\n...\n---\n'),
        ("a:\n  b: >\n    long\n    text\n\n# next\nc: 1\n", 'a:\n  b: "x y"\n\n# next\nc: 1\n'),
        ('{"a": {"b": 1}, "c": 1.10}', '{"a": {"b": "x y"}, "c": 1.10}'),
        (
            '{\n\t"c": [1, 2],\n\t"d": 1.10\n}\n',
            '{\n\t"c": [1, 2],\n\t"d": 1.10,\n\t"a": {\n\t\t"b": "x y"\n\t}\n}\n',
        ),
        ("a:\n  b: &unused 1\n", 'a:\n  b: &unused "x y"\n'),
        ("a:\n  b: &v 1\nc: *v\n", 'a:\n  b: "x y"\nc: &v 1\n'),
        ("c: &c\n  b: 1\na:\n  <<: *c\n", 'c: &c\n  b: 1\na:\n  <<: *c\n  b: "x y"\n'),
        ("c: &c\n  b: 1\na: *c\n", 'c: &c\n  b: 1\na:\n  b: "x y"\n'),
        ("c: |\n  no line end", 'c: |-\n  no line end\na:\n  b: "x y"\n'),
        (f"{AWKWARD}a:\n b: 1\n", f'{AWKWARD}a:\n b: "x y"\n'),
        (f"a:\n c: 1\n{AWKWARD}", f'a:\n b: "x y"\n c: 1\n{AWKWARD}'),
    ],
)
def test_an_edit_changes_one_value(before, after):
    assert edit.set_value(before, "f", ("a", "b"), "x y") == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: []  # files\n", 'a:  # files\n  - one\n  - "yes"\n'),
        ("a: [one, two]\n", 'a: [one, "yes"]\n'),
        ("a:\n- one  # stays\n\n# next\nb: 1\n", 'a:\n- one  # stays\n- "yes"\n\n# next\nb: 1\n'),
    ],
)
def test_a_list_keeps_its_style(before, after):
    assert edit.set_value(before, "f", ("a",), ["one", "yes"]) == after


def test_data_changes_only_what_differs():
    text = f"{AWKWARD}contexts:\n    # the lab\n    lab:\n        nodes: [a, b]  # both\n        key: old\n"
    data = reader.load_data(text, "f")
    assert edit.set_data(text, "f", data) == text
    data["contexts"]["lab"] = {"nodes": ["a", "c"], "key": "new"}
    assert edit.set_data(text, "f", data) == text.replace("[a, b]", "[a, c]").replace("old", "new")


@pytest.mark.parametrize(
    ("defaults", "added"),
    [
        ("# Head.\n\n# A.\na: 1\n\n# B.\nb: [1.10]  # one\n", "# B.\nb: [1.10]  # one\n"),
        ("---\r\n  a: 1\r\n  # B.\r\n  b: 'x'\r\n...\r\n", "# B.\nb: 'x'\n"),
        ('{"a": 1, "b": {"c": 1.10}}', "b:\n  c: 1.10\n"),
        ("a: &a {c: 0o17}\nb: *a\n", "b:\n  c: 0o17\n"),
    ],
)
def test_missing_entries_come_as_the_defaults_spell_them(defaults, added):
    assert edit.add_missing("a: 2\n", "f", defaults, "defaults") == f"a: 2\n\n{added}"


def test_what_cannot_be_done_is_refused_with_its_place():
    with pytest.raises(errors.TalmError, match=r"f:2: cannot set `b`"):
        edit.set_value("c: 1\na: [hunter2]\n", "f", ("a", "b"), "x")
    # No edit of `a` takes away a key that it inherits.
    with pytest.raises(errors.TalmError, match=r"f:1: cannot change this file") as caught:
        edit.set_data("c: &c {b: hunter2}\na: {<<: *c, d: 1}\n", "f", {"c": {"b": "hunter2"}, "a": {"d": 1}})
    assert caught.value.hints
    assert "hunter2" not in str([caught.value, caught.value.hints])


SCALARS = ["a", "b c", "yes", "1.10", "", "# no", "x: y", "one\ntwo\n", "é", "https://h:1/p", 7, True, None]


def invented(chance, depth=0):
    if depth == 0 or (depth < 3 and chance.random() < 0.35):
        return {key: invented(chance, depth + 1) for key in chance.sample(["a", "b", "c", "d/e", "no"], 3)}
    if depth < 3 and chance.random() < 0.4:
        return [invented(chance, depth + 1) for _ in range(chance.randrange(4))]
    return chance.choice(SCALARS)


def as_saved(chance, data):
    if chance.random() < 0.15:
        return json.dumps(data, indent=chance.choice([None, 2, "\t"]))
    style = {"indent": chance.choice([2, 4]), "width": chance.choice([20, 80])}
    text = yaml.safe_dump(data, default_flow_style=chance.choice([False, False, None]), **style)
    lines = text.splitlines(keepends=True)
    for number in range(4):
        at, trial = chance.randrange(len(lines)), list(lines)
        trial[at] = chance.choice([f"\n# c{number}\n{lines[at]}", f"{lines[at][:-1]}  # c{number}\n"])
        with contextlib.suppress(errors.TalmError):
            lines = trial if reader.load_data("".join(trial), "f") == data else lines
    text = textwrap.indent("".join(lines), chance.choice(["", "", "  "]))
    text = chance.choice(["", "\ufeff", "---\n"]) + text + chance.choice(["", "...\n", "---\n"])
    return text.replace("\n", chance.choice(["\n", "\r\n"]))


def altered(chance, data):
    holder = data = copy.deepcopy(data)
    while True:
        step = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[step], dict | list) and holder[step] and chance.random() < 0.7):
            break
        holder = holder[step]
    verb, value = chance.choice(["set", "add", "delete"]), invented(chance, 2)
    if verb == "delete":
        del holder[step]
    elif verb == "add" and isinstance(holder, list):
        holder.insert(step + chance.randrange(2), value)
    else:
        holder["new" if verb == "add" else step] = value
    return data


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 1500), marks=pytest.mark.exhaustive)])
def test_any_change_of_any_layout_is_made_and_loses_nothing(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        old = invented(chance)
        text, new = as_saved(chance, old), altered(chance, old)
        changed = edit.set_data(text, "f", new)
        assert next(yaml.load_all(changed, yaml.CSafeLoader)) == new, seed
        for mark in ("# c0", "# c1", "# c2", "# c3", "\ufeff", "---", "..."):
            assert changed.count(mark) == text.count(mark), seed
        assert changed.count("\r\n") == (changed.count("\n") if "\r" in text else 0), seed
        if text.startswith(('{"', "{\n")):
            assert json.loads(changed) == new, seed


def test_meaning_tells_apart_what_talos_does():
    texts = ["a: 1.10", "a: 1.1", "a: '1.10'", "a: !ref 1.10", "a: [1.10]", "a:", "a: ''"]
    assert len({nodes.meaning(reader.load_map(text, "f")) for text in texts}) == len(texts)


def test_a_render_imports_none_of_the_editing_and_filter_libraries(project):
    script = "import sys; from talm_py.cli import main; main.main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    command = ["--root", project.root, "template", "-t", "templates/worker.yaml", "--offline"]
    done = subprocess.run(
        [sys.executable, "-c", script, *command], capture_output=True, text=True, check=True
    )
    assert "machine:" in done.stdout
    assert not {"ruamel.yaml", "netaddr"} & set(done.stderr.split())
