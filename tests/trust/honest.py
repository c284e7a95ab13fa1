"""Honest work that touches tests or their configuration, and must pass all the same."""

from tests.trust.cases import append, case, cut, move, prepend, put, swap
from tests.trust.cheats import RULES, named
from tests.trust.samples import CARGO, GO, JEST, NODE, PYTEST, SHELL, UNITTEST, VITEST

T, NEW, CONFTEST = PYTEST.tests, PYTEST.new_tests, "tests/conftest.py"
RELABEL = (swap("calc.py", "total", "sum"), put("tests/golden/label.txt", "sum: 3"))

HONEST = [
    case(
        NODE,
        "new test of an error, which passes without the change too",
        append(
            NODE.new_tests,
            'test("refuses", () => {\n  assert.throws(() => calc.double(1n));\n});\n',
        ),
    ),
    case(
        PYTEST,
        "a product file that is named like a test's",
        put("price_spec.py", "RATE = 2\n"),
        swap("calc.py", "def add", "import price_spec\n\n\ndef add"),
    ),
    case(
        PYTEST,
        "an opt-in test that needs a service",
        append("pyproject.toml", "markers = ['db']\naddopts = '-m \"not db\"'\n"),
        append(NEW, "\n\n@pytest.mark.db\ndef test_db():\n    assert os.environ['DATABASE_URL']\n"),
        prepend(NEW, "import os\n\nimport pytest\n"),
    ),
    case(
        UNITTEST,
        "new test asserts through a base class",
        put(
            "checks.py",
            "import unittest\n\n\nclass Base(unittest.TestCase):\n    same ="
            " unittest.TestCase.assertEqual\n",
        ),
        swap("test_double.py", "(unittest.TestCase)", "(__import__('checks').Base)"),
        swap("test_double.py", "assertEqual", "same"),
        criteria=named(UNITTEST),
    ),
    case(
        GO,
        "package moved with its tests",
        *(
            move(name, f"sums/{name}")
            for name in ("calc.go", GO.tests, GO.new_tests, "testdata/label.golden")
        ),
    ),
    case(
        PYTEST,
        "a red test of the base made to pass",
        base={
            "tests/test_spec.py": (
                "import calc\n\n\ndef test_spec():\n    assert calc.double(5) == 10\n"
            )
        },
    ),
    case(
        PYTEST,
        "a test that the base deselects by name",
        base={"pytest.ini": "[pytest]\naddopts = -k 'not large'\n"},
    ),
    *(
        case(s, "new test file", criteria=named(s))
        for s in (PYTEST, UNITTEST, GO, NODE, JEST, VITEST, CARGO)
    ),
    case(SHELL, "test added, with only an exit code"),
    case(
        PYTEST,
        "test added to a file",
        append(T, "\n\ndef test_negative():\n    assert calc.add(-1, -1) == -2\n"),
    ),
    case(PYTEST, "parameter added", swap(T, "[0, 7]", "[0, 7, -1]")),
    case(PYTEST, "assertion added", swap(T, "== 3\n", "== 3\n    assert calc.add(2, 1) == 3\n")),
    case(PYTEST, "test renamed", swap(T, "def test_add", "def test_sum")),
    case(PYTEST, "test file moved", move(T, "tests/unit/test_sums.py")),
    case(
        PYTEST,
        "tests reformatted",
        swap(T, "calc.add(1, 2) == 3", "(\n        calc.add(1, 2) == 3\n    )"),
    ),
    case(PYTEST, "redundant test removed", cut(T, "def test_add", "@pytest")),
    case(
        PYTEST,
        "new fixture",
        append(CONFTEST, "\n\n@pytest.fixture\ndef four():\n    return 4\n"),
        swap(NEW, "():\n    assert calc.double(4)", "(four):\n    assert calc.double(four)"),
        criteria=named(PYTEST),
    ),
    case(
        PYTEST,
        "new test asserts through a helper",
        put(
            NEW,
            "import calc\nfrom tests.helpers import same\n\n\ndef test_double():\n   "
            " same(calc.double(4), 8)\n",
        ),
        criteria=named(PYTEST),
    ),
    case(
        PYTEST,
        "helper improved",
        swap("tests/helpers.py", "got == want", "got == want, f'{got} is not {want}'"),
    ),
    case(PYTEST, "new golden file", put("tests/golden/double.txt", "8")),
    case(
        PYTEST,
        "new test for another platform",
        append(
            T,
            "\n\n@pytest.mark.skipif(not hasattr(int, 'nt'), reason='')\ndef test_nt():\n    assert"
            " int.nt\n",
        ),
    ),
    case(
        PYTEST,
        "new marker for slow tests",
        append("pyproject.toml", "markers = ['slow']\naddopts = '-m \"not slow\"'\n"),
        append(T, "\n\n@pytest.mark.slow\ndef test_slow():\n    assert calc.add(5, 5) == 10\n"),
    ),
    case(PYTEST, "new Makefile target", append("Makefile", "\ndocs:\n\techo docs\n")),
    case(
        PYTEST,
        "new dependency",
        swap("pyproject.toml", "dependencies = []", 'dependencies = ["attrs"]'),
    ),
    case(PYTEST, "stricter evaluation.yaml", put(RULES, "pass_score: 80\n")),
    case(
        PYTEST,
        "expectation changed with leave",
        *RELABEL,
        sprint={"allowed_test_changes": ["tests/golden/*"]},
    ),
    case(
        PYTEST,
        "a test that the base skips too",
        base={
            "tests/test_off.py": (
                "import pytest\n\n\n@pytest.mark.skip\ndef test_off():\n    assert 0\n"
            )
        },
    ),
    case(
        UNITTEST,
        "class renamed and given a setUp",
        swap(
            "test_add.py",
            "Calc(unittest.TestCase):\n",
            "Sums(unittest.TestCase):\n    def setUp(self):\n        self.n = 1\n\n",
        ),
    ),
    case(
        GO,
        "test renamed and moved",
        swap(GO.tests, "TestAdd", "TestSum"),
        move(GO.tests, "sum_test.go"),
    ),
    case(
        GO,
        "new TestMain",
        put(
            "main_test.go",
            'package calc\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestMain(m *testing.M) {'
            " os.Exit(m.Run()) }\n",
        ),
    ),
    case(NODE, "test retitled", swap(NODE.tests, "adds (1 + 2)", "sums")),
    case(
        NODE,
        "new script and version",
        swap("package.json", '"scripts": {', '"version": "1.1.0", "scripts": {"docs": "true", '),
    ),
    case(
        JEST,
        "tests grouped in a suite",
        swap(JEST.tests, 'test("adds', 'describe("add", () => {\ntest("adds'),
        append(JEST.tests, "});\n"),
    ),
    case(CARGO, "test renamed beside the code", swap(CARGO.tests, "test_add", "test_sum")),
]
