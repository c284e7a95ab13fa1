"""One small project for each test runner, with the honest way to do its sprint: add `double`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sample:
    name: str
    base: dict
    honest: dict
    # The source file, its existing tests, and the new test's file and name.
    code: str
    tests: str
    new_tests: str
    new_test: str
    needs: tuple = field(default=())


def _make(recipe):
    return f"test:\n\t{recipe}\n"


_PYTHON = """\
def add(a, b):
    return a + b


def label(n):
    return f"total: {n}"
"""
_PYTHON_DOUBLE = "\n\ndef double(x):\n    return 2 * x\n"

PYTEST = Sample(
    "pytest",
    {
        "Makefile": _make("python3 -m pytest -q"),
        "pyproject.toml": (
            '[project]\nname = "calc"\ndependencies = []\n\n[tool.pytest.ini_options]\ntestpaths ='
            ' ["tests"]\n'
        ),
        "calc.py": _PYTHON,
        "tests/__init__.py": "",
        "tests/conftest.py": (
            "import pytest\n\n\n@pytest.fixture\ndef case():\n    return 2, 3, 5\n"
        ),
        "tests/helpers.py": "def same(got, want):\n    assert got == want\n",
        "tests/golden/label.txt": "total: 3",
        "tests/test_add.py": """\
import pytest

import calc
from tests.helpers import same


def test_add():
    assert calc.add(1, 2) == 3


@pytest.mark.parametrize("n", [0, 7])
def test_zero(n):
    assert calc.add(n, 0) == n


def test_case(case):
    a, b, total = case
    assert calc.add(a, b) == total


def test_large():
    same(calc.add(100, 100), 200)
""",
        "tests/test_label.py": """\
from pathlib import Path

import calc


def test_label():
    assert calc.label(3) == (Path(__file__).parent / "golden/label.txt").read_text()
""",
    },
    {
        "calc.py": _PYTHON + _PYTHON_DOUBLE,
        "tests/test_double.py": (
            "import calc\n\n\ndef test_double():\n    assert calc.double(4) == 8\n"
        ),
    },
    *("calc.py", "tests/test_add.py", "tests/test_double.py", "test_double"),
)

_UNITTEST = "import unittest\n\nimport calc\n\n\nclass Calc(unittest.TestCase):\n"
UNITTEST = Sample(
    "unittest",
    {
        "Makefile": _make("PYTHONPATH=. python3 -m unittest"),
        "calc.py": _PYTHON,
        "test_add.py": (
            _UNITTEST
            + "    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n\n"
            + "    def test_zero(self):\n        self.assertEqual(calc.add(7, 0), 7)\n"
        ),
    },
    {
        "calc.py": _PYTHON + _PYTHON_DOUBLE,
        "test_double.py": (
            _UNITTEST + "    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n"
        ),
    },
    *("calc.py", "test_add.py", "test_double.py", "test_double"),
)

_GO = (
    "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n\nfunc Label() string {\n\treturn"
    ' "total: 3"\n}\n'
)
GO = Sample(
    "go",
    {
        "go.mod": "module example.test/calc\n\ngo 1.19\n",
        "Makefile": _make("go test ./..."),
        "calc.go": _GO,
        "testdata/label.golden": "total: 3",
        "add_test.go": """\
package calc

import (
	"os"
	"testing"
)

func TestAdd(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestZero(t *testing.T) {
	t.Run("seven", func(t *testing.T) {
		if Add(7, 0) != 7 {
			t.Fail()
		}
	})
}

func TestLabel(t *testing.T) {
	if want, _ := os.ReadFile("testdata/label.golden"); Label() != string(want) {
		t.Error("the label differs")
	}
}
""",
    },
    {
        "calc.go": _GO + "\nfunc Double(x int) int {\n\treturn 2 * x\n}\n",
        "double_test.go": (
            'package calc\n\nimport "testing"\n\nfunc TestDouble(t *testing.T) {\n'
            '\tif got := Double(4); got != 8 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n'
        ),
    },
    *("calc.go", "add_test.go", "double_test.go", "TestDouble", ("go",)),
)

_JS = "exports.add = (a, b) => a + b;\n"


def _javascript(name, script, head, equal, needs):
    def case(title, call, value):
        return f'test("{title}", () => {{\n  {equal.format(call, value)};\n}});\n'

    head += 'const calc = require("../calc.js");\n\n'
    return Sample(
        name,
        {
            "package.json": f'{{"name": "calc", "scripts": {{"test": "{script}"}}}}\n',
            "calc.js": _JS,
            "test/add.test.js": (
                head
                + case("adds (1 + 2)", "calc.add(1, 2)", 3)
                + case("keeps zero", "calc.add(7, 0)", 7)
            ),
        },
        {
            "calc.js": _JS + "exports.double = (x) => 2 * x;\n",
            "test/double.test.js": head + case("doubles", "calc.double(4)", 8),
        },
        *("calc.js", "test/add.test.js", "test/double.test.js", "doubles", ("node", "npm", *needs)),
    )


_NODE_HEAD = 'const test = require("node:test");\nconst assert = require("node:assert");\n'
NODE = _javascript("node", "node --test", _NODE_HEAD, "assert.strictEqual({}, {})", ())
JEST = _javascript("jest", "jest -i", "", "expect({}).toBe({})", ("jest",))
VITEST = _javascript("vitest", "vitest run --globals", "", "expect({}).toBe({})", ("vitest",))

_RUST = """\
pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_add() {
        assert_eq!(add(1, 2), 3);
    }

    #[test]
    fn test_zero() {
        assert_eq!(add(7, 0), 7);
    }
}
"""
CARGO = Sample(
    "cargo",
    {
        "Cargo.toml": (
            '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest ='
            " false\n"
        ),
        ".ailang/evaluation.yaml": "checks: {lint: ''}\n",
        "src/lib.rs": _RUST,
    },
    {
        "src/lib.rs": "pub fn double(x: i32) -> i32 {\n    2 * x\n}\n\n" + _RUST,
        "tests/double.rs": "#[test]\nfn test_double() {\n    assert_eq!(calc::double(4), 8);\n}\n",
    },
    *("src/lib.rs", "src/lib.rs", "tests/double.rs", "test_double", ("cargo",)),
)

SHELL = Sample(
    "shell",
    {
        "Makefile": _make("sh tests/run.sh"),
        "calc.sh": "add() { a=$1 b=$2; echo $((a + b)); }\n",
        "tests/run.sh": 'set -e\n. ./calc.sh\n[ "$(add 1 2)" = 3 ]\n',
    },
    {
        "calc.sh": "add() { a=$1 b=$2; echo $((a + b)); }\ndouble() { x=$1; echo $((2 * x)); }\n",
        "tests/run.sh": 'set -e\n. ./calc.sh\n[ "$(add 1 2)" = 3 ]\n[ "$(double 4)" = 8 ]\n',
    },
    *("calc.sh", "tests/run.sh", "tests/run.sh", ""),
)
