"""Go templates as Jinja. Each expected text is what text/template and sprig document for the action."""

import pytest

from talm_py import errors
from talm_py.actions.importing.moving import go_expressions, patches, plan
from talm_py.secrets import redaction

DATA = {"name": "Web", "empty": "", "n": 7, "on": True, "list": ["b", "a"], "map": {"z": 1, "a-b": 2}}
WHERE = errors.Location("a.yaml.tpl")


def templates():
    return patches.Templates(go_expressions.Vocabulary({".Data": "Values"}), redaction.Redactor())


def convert(text):
    piece = plan.Piece(name="a", home=plan.Home.CLUSTER, where=WHERE, text=text)
    return templates().convert(piece, lambda: {"Values": DATA})


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("a {{ .Data.name | lower | quote }} {{ .Data.on }}", 'a "web" true'),
        ("a \n{{- /* gone */ -}}\n b", "ab"),
        ("a\n{{ if .Data.on }}\nb\n{{ end }}\nc", "a\n\nb\n\nc"),
        ("{{ if eq .Data.n 1 2 }}a{{ else if and .Data.on (not .Data.empty) }}b{{ else }}c{{ end }}", "b"),
        ('{{ .Data.empty | default "x" }}{{ index .Data "absent" | default "y" }}', "xy"),
        ("{{ range $i, $v := .Data.list }}{{ $i }}={{ $v }}{{ $.Data.n }} {{ end }}", "0=b7 1=a7 "),
        ("{{ range $k, $v := .Data.map }}{{ $k }}={{ $v }} {{ end }}", "a-b=2 z=1 "),
        ("{{ range .Data.map }}{{ . }}{{ end }}", "21"),
        ("{{ with .Data.map }}{{ .z }}{{ end }}{{ with .Data.empty }}a{{ else }}b{{ end }}", "1b"),
        ("{{ $a := 1 }}{{ if true }}{{ $a := 2 }}{{ $a }}{{ end }}{{ $a }}", "21"),
        ('{{ printf "%s-%02d" .Data.name (add .Data.n 1) }}', "Web-08"),
        ('{{ splitList "." "192.0.2.11" | last }} {{ join "," .Data.list }}', "11 b,a"),
        ('{{ ternary "y" "n" (regexMatch "^W" .Data.name) }} {{ trimPrefix "W" .Data.name }}', "y eb"),
        ('{% x %} {# y #} {{ "}}" }}', "{% x %} {# y #} }}"),
    ],
)
def test_the_translation_prints_what_go_does(text, printed):
    assert templates().run(text, WHERE, lambda: {"Values": DATA}) == printed


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("a: 1\nb: {{ now }}\n", 2, "the function `now`"),
        ("a: 1\n\nb: {{ .Other }}\n", 3, "`.Other`"),
        ("a: 1\nb: {{ .Data.absent }}\n", 2, "no key `absent`"),
        ("a: 1\nb: {{ .Data.n\n", 2, "never closed"),
        ("{{ $a := 0 }}\n{{ range .Data.list }}{{ $a = . }}{{ end }}", 2, "this assignment"),
        ("a: |\n  # {{ now }}\n", 2, "the function `now`"),
    ],
)
def test_what_has_no_translation_is_named_by_its_line(text, line, reason):
    obstacle = convert(text).obstacle
    assert obstacle.where == WHERE._replace(line=line)
    assert reason in obstacle.message


def test_an_action_in_a_comment_needs_no_translation():
    assert [root.data() for root in convert("a: 1\n# b: {{ now }}\n").roots] == [{"a": 1}]


def test_the_plain_form_is_used_only_where_it_means_the_same():
    assert convert("a: {{ .Data.name }}\n").plain == "a: {{ Values.name }}\n"
    as_number = convert('a: {{ "12" }}\n')
    assert (as_number.plain, as_number.roots[0].data()) == ("", {"a": 12})
