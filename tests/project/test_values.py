import contextlib
import json
import random
import re

import fastjsonschema
import pytest

from talm_py import errors
from talm_py.project import presets, setflags, values_schema
from talm_py.yamltree import nodes
from tests import harness, judges


def parsed(form, text):
    tree = None
    for path, value in setflags.parse(form, text, errors.Location(form), lambda name: f"content of {name}"):
        tree = setflags.assign(tree, path, nodes.build(value, nodes.Source(form)))
    return tree.data()


@pytest.mark.parametrize(
    ("form", "text", "expected"),
    [
        ("--set", "a.b=1,c[1].d=x,e={x,2}", {"a": {"b": 1}, "c": [None, {"d": "x"}], "e": ["x", 2]}),
        (
            "--set",
            "a=1.13,b=10.0.0.1,c=007,d=true,e=null,f=,g=-3,h=no",
            {"a": "1.13", "b": "10.0.0.1", "c": "007", "d": True, "e": None, "f": "", "g": -3, "h": "no"},
        ),
        ("--set", r"a\.b=x\,y=z,c={p\,q,r},d=[]", {"a.b": "x,y=z", "c": ["p,q", "r"], "d": []}),
        ("--set", "a[0][1]=x", {"a": [[None, "x"]]}),
        ("--set-string", "a=1,b={true}", {"a": "1", "b": ["true"]}),
        ("--set-json", 'a.b={"c":[1,null]},d="x,y"', {"a": {"b": {"c": [1, None]}}, "d": "x,y"}),
        ("--set-json", '{"a": 1}', {"a": 1}),
        ("--set-file", "a=x.pem", {"a": "content of x.pem"}),
        ("--set-literal", r"a.b={x},y=\z", {"a": {"b": r"{x},y=\z"}}),
    ],
)
def test_helms_grammar(form, text, expected):
    assert parsed(form, text) == expected


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("--set", "a=hunter,2"),
        ("--set", "a={hunter"),
        ("--set", "a[99999999]=hunter"),
        ("--set", "a[x]=hunter"),
        ("--set-json", "a=hunter"),
    ],
)
def test_errors_do_not_repeat_the_value(form, text):
    with pytest.raises(errors.TalmError) as caught:
        parsed(form, text)
    assert "hunter" not in str(caught.value)


def test_precedence(project):
    sources = [
        "values.yaml",
        "standing",
        "modeline",
        "flag",
        "json",
        "chart-set",
        "set",
        "string",
        "file",
        "literal",
    ]

    def from_rank(name):
        return {f"k{rank}": name for rank in range(sources.index(name), len(sources))}

    def assignments(name):
        return ",".join(f"extraSysctls.{key}={name}" for key in from_rank(name))

    project.set_values({"extraSysctls": from_rank("values.yaml")})
    for name in ("standing", "modeline", "flag"):
        project.write(f"{name}.yaml", f"extraSysctls: {from_rank(name)}")
    project.write("file", "file")
    project.replace(
        "Chart.yaml",
        "valueFiles: []",
        f'valueFiles: [standing.yaml]\n  values: ["{assignments("chart-set")}"]',
    )
    project.write("nodes/a.yaml", '# talm: templates=["templates/worker.yaml"], values=["modeline.yaml"]\n')
    flags = [
        "--set-literal",
        assignments("literal"),
        "--set-file",
        assignments("file"),
        "--set-string",
        assignments("string"),
    ]
    flags += [
        "--set",
        assignments("set"),
        "--set-json",
        assignments("json").replace("=json", '="json"'),
        "--values",
        "flag.yaml",
    ]
    result = project.ok("template", "-f", "nodes/a.yaml", "--offline", *flags)
    assert list(harness.documents(result.out)["v1alpha1"]["machine"]["sysctls"].values()) == sources


def test_a_key_of_ones_own_is_fine_once_the_project_uses_it(project):
    project.append("values.yaml", "rack: r1\n")
    line = project.read("values.yaml").count("\n")
    assert f"values.yaml:{line}: unknown value `rack`" in project.render("bridge").err
    project.write("patches/cluster/a.yaml", "machine: {nodeLabels: {rack: !ref rack}}")
    assert "rack: r1" in project.render("bridge", "--full").out
    assert "--set: unknown value `rak`" in project.render("bridge", "--set", "rak=1").err


def test_a_schema_cannot_fetch_another(project):
    project.write("values.schema.json", '{"properties": {"endpoint": {"$ref": "http://127.0.0.1:1/x.json"}}}')
    assert "may point only into this file" in project.render("bridge").err


@pytest.mark.parametrize("key", ["values", "templates"])
def test_a_modeline_cannot_leave_the_project(project, key):
    project.write("../outside.yaml", "certSANs: [a]\n")
    project.write("nodes/a.yaml", f'# talm: templates=["templates/worker.yaml"], {key}=["../outside.yaml"]\n')
    error = project.refused("template", "-f", "nodes/a.yaml", "--offline")
    assert "nodes/a.yaml:1: `../outside.yaml` is outside the project" in error


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": {"items": {"type": "string"}}, "b": {"$ref": "#/properties/a"}}},
        {
            "properties": {"b": {"$ref": "#/definitions/a"}},
            "definitions": {"a": {"items": {"type": "string"}}},
        },
        {"properties": {"a": {"minItems": 1, "items": {}}}},
        {"properties": {"c": {"required": ["d"], "properties": {"d": {}}}}},
    ],
)
def test_an_empty_value_does_not_switch_a_rule_off(project, schema):
    project.write("values.schema.json", json.dumps(schema))
    project.append("values.yaml", "a: []\nb: [1]\nc: {}\n")
    result = project.render("bridge")
    assert result.code == 1
    assert re.search(r"values\.yaml:\d+: `(a|b\[0\]|c)` must", result.err)


@pytest.mark.parametrize("preset", [pytest.param("generic", marks=pytest.mark.exhaustive), "cozystack"])
def test_the_needed_part_of_a_schema_judges_as_the_whole_does(preset):
    schema = json.loads(presets.load(preset, judges.ROOT, judges.ROOT).files["values.schema.json"])
    whole, chance, verdicts = fastjsonschema.compile(schema), random.Random(1), set()

    def invent(rules):
        known = rules.get("properties", {})
        if known and chance.random() < 0.9:
            return {key: invent(known[key]) for key in chance.choices(sorted(known), k=2)}
        if "items" in rules and chance.random() < 0.5:
            return [invent(rules["items"])]
        return chance.choice([[], {}, [], {}, "", "a", 1, False, {"x": []}])

    def accepts(validate, data):
        with contextlib.suppress(fastjsonschema.JsonSchemaValueException):
            validate(data)
            return True
        return False

    for _ in range(300):
        data = invent(schema)
        verdicts.add(verdict := accepts(whole, data))
        assert accepts(fastjsonschema.compile(values_schema.trim_to_data(schema, data)), data) == verdict, (
            data
        )
    assert verdicts == {True, False}
