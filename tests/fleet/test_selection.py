import pytest

from talm_py import errors
from talm_py.fleet import dialling, selection
from talm_py.project import nodefile

FILES = {
    name: nodefile.parse(f"# talm: nodes={nodes}\n", f"nodes/{name}.yaml")
    for name, nodes in {
        "a": '["127.0.0.1"]',
        "b": '["127.0.0.2"]',
        "pair": '["127.0.0.3", "127.0.0.4"]',
    }.items()
}


def listed(files, nodes, **options):
    dialer = dialling.Dialer(None, dialling.Options(nodes=tuple(nodes.split())))
    found = selection.list_nodes(dialer, [FILES[name] for name in files.split()], **options)
    return [f"{node.name}@{node.address}" for node in found]


@pytest.mark.parametrize("to_change", [False, True])
@pytest.mark.parametrize(
    ("files", "nodes", "wanted"),
    [
        ("a b", "", "a@127.0.0.1 b@127.0.0.2"),
        ("pair", "", "127.0.0.3@127.0.0.3 127.0.0.4@127.0.0.4"),
        ("a", "127.0.0.9", "a@127.0.0.9"),
        ("", "127.0.0.9", "127.0.0.9@127.0.0.9"),
    ],
)
def test_reading_and_changing_choose_the_same_nodes(files, nodes, wanted, to_change):
    assert listed(files, nodes, to_change=to_change) == wanted.split()


@pytest.mark.parametrize(
    ("files", "nodes", "read"),
    [("a b", "127.0.0.2", "b@127.0.0.2"), ("", "127.0.0.9 127.0.0.9", "127.0.0.9@127.0.0.9")],
)
def test_what_reading_takes_a_guess_at_is_refused_for_a_change(files, nodes, read):
    assert listed(files, nodes) == [read]
    with pytest.raises(errors.TalmError, match="are both at"):
        listed(files, nodes, to_change=True)
