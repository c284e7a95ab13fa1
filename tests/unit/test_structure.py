"""Rules for the whole package that the layers of import-linter do not cover."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import grimp

import coordinator

PACKAGE = Path(coordinator.__file__).parent


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions and under `TYPE_CHECKING` count too."""
    graph = grimp.build_graph("coordinator", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "coordinator.cli.in_process" in imports["coordinator.cli.client"]
    # Raises `CycleError`, which lists the modules of a cycle.
    graphlib.TopologicalSorter(imports).prepare()


def test_no_class_name_is_defined_twice():
    modules_of = defaultdict(list)
    for file in PACKAGE.rglob("*.py"):
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ClassDef):
                modules_of[node.name].append(module)
    assert "Sprint" in modules_of
    assert {name: modules for name, modules in modules_of.items() if len(modules) > 1} == {}
