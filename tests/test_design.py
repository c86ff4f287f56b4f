"""Imports point downward, as docs/architecture.md says."""

import ast
import re

from tests import judges

SOURCE = judges.ROOT / "talm_py"
BOTTOM = ("errors", "limits", "__version__", "__init__")


def ranks():
    table = (
        (judges.ROOT / "docs/architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    )
    rows = [
        re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")
    ]
    return {name: rank for rank, names in enumerate([["__main__"], *rows, BOTTOM]) for name in names}


def imports(path):
    """The top-level parts of the package, and the other packages, that a module imports."""
    package = path.relative_to(SOURCE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (f"outside {alias.name.partition('.')[0]}" for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield f"outside {node.module.partition('.')[0]}"
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1]
            yield from (
                (*start, *filter(None, (node.module or "").split(".")), alias.name)[0] for alias in node.names
            )


def edges():
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        yield from ((path, own, other) for other in imports(path) if other != own)


def test_imports_point_downward():
    rank = ranks()
    upward = [
        f"{path.relative_to(SOURCE)} imports {other}"
        for path, own, other in edges()
        if other in rank and other not in BOTTOM and rank[other] <= rank[own]
    ]
    assert upward == []


def test_only_the_cli_talks_to_the_user():
    assert {own for _, own, other in edges() if other in ("outside click", "outside rich")} <= {
        "cli",
    }


def test_talos_and_discovery_touch_neither_network_nor_programs():
    io = [f"outside {name}" for name in ("socket", "subprocess", "asyncio", "grpclib")]
    assert not [path for path, own, other in edges() if own in ("talos", "discovery") and other in io]


def test_only_sim_and_demo_load_the_simulator():
    assert all(re.search("sim|demo", path.stem) for path, _, other in edges() if other == "sim")
