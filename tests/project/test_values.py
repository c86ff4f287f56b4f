import pytest

from talm_py import errors
from talm_py.project import setflags
from talm_py.yamltree import nodes
from tests import harness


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
    assert "outside the project" in project.refused("template", "-f", "nodes/a.yaml", "--offline")
