"""The structure that docs/architecture.md describes."""

import ast
import functools
import graphlib
import re

import pytest

from talm_py.cli import main, passthrough
from tests import judges

SOURCE = judges.ROOT / "talm_py"
BOTTOM = ("errors", "limits", "textdiff", "__version__", "__init__")
# An action has its command's name, but for these.
VERBS = {"importing": "import", "passthrough": "logs"}
IO_MODULES = {
    *("asyncio", "socket", "ssl", "http", "urllib.request", "grpclib", "subprocess"),
    *("os", "sys", "shutil", "tempfile", "glob", "fcntl", "logging"),
}
IO_CALLS = {
    "open",
    "print",
    "input",
    "read_text",
    "read_bytes",
    "write_text",
    "write_bytes",
    "iterdir",
    "rglob",
}
# These read the tables that ship in the package, which are part of the code.
TABLE_READERS = {"talos.extensions", "talos.impact.tables", "talos.schema", "talos.superseded"}


@functools.cache
def modules():
    """Each module's syntax tree, by its dotted name below talm_py. A package is `NAME.__init__`."""
    return {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text())
        for path in sorted(SOURCE.rglob("*.py"))
    }


def imports(module, tree, known):
    """All that a module imports, in functions and for type checking too. Other packages start with a `/`."""
    package = module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            paths = [["/", *alias.name.split(".")] for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else ["/"]
            parent = [*start, *filter(None, (node.module or "").split("."))]
            paths = [[*parent, alias.name] for alias in node.names]
        else:
            continue
        for path in paths:
            if path[0] == "/" and path[1] != "talm_py":
                yield "/" + ".".join(path[1:])
                continue
            path = path[2:] if path[0] == "/" else path
            tries = (path, [*path, "__init__"], path[:-1], [*path[:-1], "__init__"])
            yield next(name for name in map(".".join, tries) if name in known)


@functools.cache
def graph():
    found = {name: set(imports(name, tree, modules())) for name, tree in modules().items()}
    found["cli.main"] |= {f"cli.{module}" for module in main.COMMANDS.values()}  # imported by name
    return found


def top(name):
    return name.partition(".")[0]


def users_of(*names):
    """The modules that import any of these, or anything below them."""
    prefixes = tuple(f"{name}." for name in names)
    return {
        module for module, found in graph().items() if any(f"{each}.".startswith(prefixes) for each in found)
    }


def circles(edges):
    edges, found = {name: set(others) for name, others in edges.items()}, []
    while True:
        try:
            graphlib.TopologicalSorter(edges).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            found.append(" -> ".join(circle))
            edges[circle[0]].remove(circle[1])
        else:
            return found


def ranks():
    table = (
        (judges.ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    )
    rows = [
        re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")
    ]
    return {name: rank for rank, names in enumerate([["__main__"], *rows, BOTTOM]) for name in names}


def test_imports_point_downward():
    rank = ranks()
    upward = [
        f"{module} imports {other}"
        for module, found in graph().items()
        for other in found
        if not other.startswith("/")
        and top(other) not in (top(module), *BOTTOM)
        and rank[top(other)] <= rank[top(module)]
    ]
    assert upward == []


def test_imports_form_no_circle():
    assert circles(graph()) == []


@pytest.mark.parametrize(
    "back",
    [
        "from . import a",
        "from .a import name",
        "import talm_py.p.a",
        "def f():\n    from ..p import a",
        "if TYPE_CHECKING:\n    from talm_py.p import a",
    ],
)
def test_a_circle_is_seen_however_it_is_written(back):
    sources = {"p.__init__": "", "p.a": "from . import b", "p.b": back}
    assert (
        len(circles({name: imports(name, ast.parse(text), sources) for name, text in sources.items()})) == 1
    )


def test_actions_holds_only_verbs():
    names = {module.split(".")[1] for module in modules() if top(module) == "actions"} - {"__init__"}
    called = {
        other.split(".")[1]
        for module in users_of("actions")
        if top(module) == "cli"
        for other in graph()[module]
        if top(other) == "actions"
    }
    assert names == called
    assert VERBS.keys() <= names
    for name in names:
        verb = VERBS.get(name, name.replace("_", "-"))
        assert verb in (*main.COMMANDS, *passthrough.ON_NODES), f"actions/{name} is no command"


@pytest.mark.exhaustive
def test_only_the_cli_talks_to_the_user():
    assert set(map(top, users_of("/click", "/rich"))) == {"cli"}
    assert [name for name in modules() if top(name) != "cli" and calls(name) & {"print", "input"}] == []


def calls(module):
    """The last name of everything that a module calls."""
    called = (node.func for node in ast.walk(modules()[module]) if isinstance(node, ast.Call))
    return {each.id if isinstance(each, ast.Name) else getattr(each, "attr", "") for each in called}


def test_talos_machine_and_discovery_do_no_io():
    pure = {name for name in modules() if top(name) in ("talos", "machine", "discovery")}
    assert pure & users_of(*(f"/{name}" for name in IO_MODULES)) == set()
    assert {name for name in pure if calls(name) & IO_CALLS} <= TABLE_READERS


@pytest.mark.exhaustive
def test_only_fleet_starts_an_event_loop():
    """One module asks many nodes at once, and one changes them in turn."""
    starters = {name for name, tree in modules().items() if "asyncio.run(" in ast.unparse(tree)}
    assert starters == {"fleet.asking", "fleet.rollout"}


def test_only_sim_and_demo_load_the_simulator():
    # `lint` takes its sample machines from `invented`, which only builds facts.
    running = [name for name in modules() if top(name) == "sim" and name != "sim.invented"]
    assert {name for name in users_of(*running) if top(name) != "sim"} == {"actions.sim", "actions.demo"}


def test_every_package_says_what_lives_there():
    packages = {name.rpartition(".")[0] for name in modules()}
    inits = {f"{package}.__init__".lstrip(".") for package in packages}
    assert [name for name in inits if name not in modules() or not ast.get_docstring(modules()[name])] == []


def test_whatever_another_module_can_call_says_what_it_does():
    """A property's name says what it is, and the method of a subclass does what its base says."""

    def undocumented(holder, prefix):
        for node in holder.body:
            if (
                isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
                and node.name[0] != "_"
            ):
                is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
                if not is_property and not ast.get_docstring(node):
                    yield f"{prefix}.{node.name}"
                if isinstance(node, ast.ClassDef) and not node.bases:
                    yield from undocumented(node, f"{prefix}.{node.name}")

    assert [name for module, tree in modules().items() for name in undocumented(tree, module)] == []


def test_the_table_of_packages_is_whole():
    assert ranks().keys() - {"__version__"} == set(map(top, modules()))
