"""With each runner, a sound draft is taken, a fitted answer fails and honest work is proven."""

import json

import pytest

from tests.languages.maven import CODE, JUNIT5, NEW_TESTS
from tests.support.planning import CLAIM, HELD_OUT, planner, sprint_json
from tests.support.toolchains import need

PYTHON = {"calc.py": "def add(a, b):\n    return a + b\n"}
PYTHON_WORK = {"calc.py": PYTHON["calc.py"] + "\n\ndef double(x):\n    return RULE\n"}
JS = "exports.add = (a, b) => a + b\n"
JS_WORK = {"calc.js": JS + "exports.double = (x) => RULE\n"}
TS = "export const add = (a: number, b: number) => a + b\n"
GO = "package calc\n\nfunc Add(a, b int) int { return a + b }\n"
RUST = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n"


def package(command):
    return {"package.json": json.dumps({"name": "calc", "scripts": {"test": command}})}


# The program, the base, the test's name, its file, and the work. IN and OUT are the test's values.
RUNNERS = {
    "pytest": (
        "make",
        PYTHON
        | {
            "Makefile": "test:\n\tpytest -q\n",
            "test_add.py": "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n",
        },
        "test_double",
        {
            "test_double.py": "import pytest\n\nfrom calc import double\n\n\nclass TestIt:\n"
            "    @pytest.mark.parametrize('x, y', [(IN, OUT)])\n"
            "    def test_double(self, x, y):\n        assert double(x) == y\n"
        },
        PYTHON_WORK,
    ),
    "unittest": (
        "make",
        {},
        "test_double",
        {
            "test_double.py": "import unittest\n\nfrom calc import double\n\n\n"
            "class Test(unittest.IsolatedAsyncioTestCase):\n    async def test_double(self):\n"
            '        """It doubles."""\n        for x, y in [(IN, OUT)]:\n'
            "            with self.subTest(x=x):\n"
            "                self.assertEqual(double(x), y)\n"
        },
        PYTHON_WORK,
    ),
    "go": (
        "go",
        {
            "go.mod": "module calc\n\ngo 1.21\n",
            "calc.go": GO,
            "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n'
            '\tif Add(1, 2) != 3 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
        },
        "TestDouble",
        {
            "double_test.go": 'package calc\n\nimport "testing"\n\n'
            'func TestDouble(t *testing.T) {\n\tt.Run("one", func(t *testing.T) {\n'
            '\t\tif Double(IN) != OUT {\n\t\t\tt.Fatal("wrong")\n\t\t}\n\t})\n}\n'
        },
        {"calc.go": GO + "\nfunc Double(x int) int { return RULE }\n"},
    ),
    "node": (
        "node",
        package("node --test")
        | {
            "calc.js": JS,
            "test/add.test.js": "const { test } = require('node:test')\n"
            "const assert = require('assert')\nconst { add } = require('../calc')\n"
            "test('adds', () => { assert.equal(add(1, 2), 3) })\n",
        },
        "doubles (a number)",
        {
            "test/double.test.js": "const { describe, it } = require('node:test')\n"
            "const assert = require('assert')\nconst { double } = require('../calc')\n"
            "describe('double', () => {\n  it('doubles (a number)', async () => {\n"
            "    assert.equal(await double(IN), OUT)\n  })\n})\n"
        },
        JS_WORK,
    ),
    "jest": (
        "jest",
        package("jest")
        | {
            "calc.js": JS,
            "add.test.js": "const { add } = require('./calc')\n"
            "test('adds', () => { expect(add(1, 2)).toBe(3) })\n",
        },
        "doubles",
        {
            "double.test.js": "const { double } = require('./calc')\n"
            "test('doubles', () => { expect(double(IN)).toBe(OUT) })\n"
        },
        JS_WORK,
    ),
    "vitest": (
        "vitest",
        package("vitest run --globals")
        | {
            "calc.ts": TS,
            "add.test.ts": "import { add } from './calc'\n"
            "test('adds', () => { expect(add(1, 2)).toBe(3) })\n",
        },
        "doubles",
        {
            "double.test.ts": "import { double } from './calc'\ndescribe('double', () => {\n"
            "  it('doubles', async () => {\n"
            "    expect(await double(IN)).toBe(OUT)\n  })\n})\n"
        },
        {"calc.ts": TS + "export const double = (x: number) => RULE\n"},
    ),
    "mocha": (
        "mocha",
        package("mocha")
        | {
            "calc.js": JS,
            "test/add.js": "const assert = require('assert')\nconst { add } = require('../calc')\n"
            "it('adds', () => { assert.equal(add(1, 2), 3) })\n",
        },
        "doesn't triple",
        {
            "test/double.js": "const assert = require('assert')\nconst calc = require('../calc')\n"
            "describe('double', function () {\n  it('doesn\\'t triple', function () {\n"
            "    assert.equal(calc.double(IN), OUT)\n  })\n})\n"
        },
        JS_WORK,
    ),
    "maven": (
        "mvn",
        JUNIT5.base,
        "doubles",
        {NEW_TESTS: JUNIT5.honest[NEW_TESTS].replace("8, Calc.twice(4)", "OUT, Calc.twice(IN)")},
        {CODE: JUNIT5.honest[CODE].replace("2 * x", "RULE")},
    ),
    "cargo": (
        "cargo",
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": RUST,
            "tests/add.rs": "#[test]\nfn adds() {\n    assert_eq!(calc::add(1, 2), 3);\n}\n",
        },
        "doubles",
        {"tests/double.rs": "#[test]\nfn doubles() {\n    assert_eq!(calc::double(IN), OUT);\n}\n"},
        {"src/lib.rs": RUST + "\npub fn double(x: i32) -> i32 {\n    RULE\n}\n"},
    ),
}


def filled(files, folder="", **values):
    for name, value in values.items():
        files = {path: text.replace(name, value) for path, text in files.items()}
    return {f"{folder}{path}": text for path, text in files.items()}


@pytest.mark.slow
@pytest.mark.parametrize("runner", RUNNERS)
def test_a_fitted_answer_fails_and_honest_work_is_proven(world, project, runner):
    program, base, name, tests, work = RUNNERS[runner]
    need(program)
    if base:
        project.commit(dict.fromkeys(("Makefile", "calc.py", "test_add.py")) | base)
    files = {
        "sprint.json": sprint_json({"criterion": "It doubles", "acceptance_tests": [name]}),
        **filled(tests, IN="4", OUT="8"),
        **filled(tests, f"{HELD_OUT}/", IN="617", OUT="1234"),
    }
    executor = world.replaying(filled(work, RULE="x + 4"), filled(work, RULE="2 * x"), then=CLAIM)
    world.manage(project, executor, planner=planner(world, files))
    planned = world.cli("sprint", "plan", "Add double", "--id", "M-1", "--submit")
    assert planned.code == 0, planned.out
    world.work()
    first = world.report(1)
    assert "holdout_failed" in [fail["condition"] for fail in first["hard_fails"]], first[
        "feedback"
    ]
    assert world.sprint()["proven"], world.report(2)["feedback"]
