import re

import pytest
import ruamel.yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from talm_py import errors
from talm_py.yamltree import nodes, reader, writer

TRICKY = st.text("ab01:#-.xeE_ \n\t'\"{}[],&*!|>%@`~yn\\é\x85\u2028\ufeff\x07", max_size=8)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TRICKY | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.exhaustive
@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(DATA)
def test_what_is_written_reads_back_here_and_in_yaml_1_1(data):
    text = writer.dump_data({"k": data})
    assert reader.load_data(text, "text") == {"k": data}
    assert ruamel.yaml.YAML(typ="safe", pure=True).load(f"%YAML 1.1\n---\n{text}") == {"k": data}


def test_nodes_keep_text_position_and_layer():
    (root,) = reader.load("a:\n  - 1.10\n  - b:\n      '0644'\n", nodes.Source("f", "own"), first_line=10)
    found = [
        (path, leaf.text, leaf.value, str(leaf.where), leaf.source.layer) for path, leaf in nodes.leaves(root)
    ]
    assert found == [(("a", 0), "1.10", 1.1, "f:11", "own"), (("a", 1, "b"), "0644", "0644", "f:12", "own")]


def test_comments_stay_with_their_entries():
    text = "# top\na:  # beside\n  # inner\n  - b: |\n      # text\n    # key\n    c: 1  # one\n"
    assert writer.dump(reader.load(text, nodes.Source("f"), comments=True)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: hunter2\n", "f:2: not valid YAML.*indented with a tab"),
        ("a: 1\nb: 'hunter2\n", "f:3: not valid YAML"),
        ("a: 1\na: hunter2\n", "f:2: the key `a` is repeated"),
        ("a: *hunter2\n", "f:1: this alias has no anchor"),
        ("a: {{ hunter2 }}\n", "f:1: a key must be text.*Jinja"),
        ("a: 1\n<<<<<<< HEAD\nb: hunter2\n", "merge conflict"),
        ("a:\n  b:\xa0hunter2\n  c: 1\n", "no-break space"),
        ("```yaml\na: hunter2\n```\n", "Markdown fence"),
        ("a: hunter2\x00", "control character"),
        ("a: 1\n---\nb: hunter2\n", "f:3: expected one YAML document"),
    ],
)
def test_errors_name_the_cause_and_quote_nothing(text, message):
    with pytest.raises(errors.TalmError) as caught:
        reader.load_data(text, "f")
    shown = " ".join([str(caught.value), *caught.value.hints])
    assert re.search(message, shown)
    assert "hunter2" not in shown


def test_colons_in_flow_style_need_no_quotes():
    data = reader.load_data("{a: [https://b:1/c?d, 2001:db8::1], e: f/g:v1}", "f")
    assert data == {"a": ["https://b:1/c?d", "2001:db8::1"], "e": "f/g:v1"}
