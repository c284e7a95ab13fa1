import pytest

from tests.support.project import CALC, Project, unit_test


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A small Python project with no sprint. It is the current folder."""
    files = {
        ".gitignore": "__pycache__/\n.ailang/state/evaluations/\n",
        "Makefile": "test:\n\tpython3 -m unittest\n",
        "README.md": "# Calc\n",
        "calc.py": CALC,
        "test_add.py": unit_test("add", "calc.add(1, 2), 3"),
    }
    made = Project.create(tmp_path / "my repo é", files)
    monkeypatch.chdir(made.path)
    return made
