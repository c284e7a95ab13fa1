"""A narrowed run loads only the files that it needs, and can stop at the first failure."""

import json
from dataclasses import dataclass, field

import pytest

from tests.support.project import Project
from tests.support.suites import suite_of
from tests.support.toolchains import need

RULES = ".ailang/evaluation.yaml"


@dataclass(frozen=True)
class Runner:
    """A project for one runner. Each test file logs its loading, and each test its start."""

    command: str
    needs: tuple
    source: str
    code: str
    path: str
    head: str
    test: str
    prefix: str = "test_"
    files: dict = field(default_factory=dict)
    # Jest stops between two files, and not within one.
    stops_in_a_file: bool = True

    def fill(self, template, **values):
        for name, value in values.items():
            template = template.replace(name.upper(), str(value))
        return template

    def project(self, folder, log, behind):
        files = {self.source: self.fill(self.code, value=1), **self.files}
        for part in "abc":
            tests = (self.fill(self.test, part=part, number=n) for n in (1, 2))
            text = self.fill(self.head, part=part) + "".join(tests)
            files[self.fill(self.path, part=part)] = text.replace("LOG", json.dumps(str(log)))
        command = {"make": "make test", "npm": "npm test", "": self.command}[behind]
        files["Makefile"] = f".PHONY: test\ntest:\n\t{self.command}\n"
        if self.source.endswith("js"):
            files["package.json"] = json.dumps({"scripts": {"test": self.command}})
        files[RULES] = json.dumps({"checks": {"setup": "", "test": command}})
        return Project.create(folder, files)


PYTHON = {"source": "calc.py", "code": "def one():\n    return VALUE\n", "path": "test_PART.py"}
PYTHON_HEAD = (
    "import unittest\nimport calc\n\ndef log(word):\n    with open(LOG, 'a') as file:\n"
    "        file.write(word + ' ')\n\nlog('PART')\n"
)


def javascript(command, needs, imports, **more):
    return Runner(
        command,
        needs,
        "calc.cjs",
        "exports.one = () => VALUE;\n",
        "test/PART.test.mjs" if "import" in imports else "test/PART.test.js",
        imports + "const log = (word) => fs.appendFileSync(LOG, `${word} `);\nlog('PART');\n",
        "it('test_PARTNUMBER', async () => {\n  log('PARTNUMBER');\n"
        "  if (calc.one() === 1) return;\n"
        # Node reports a failure while its next test runs, and that one then waits to be ended.
        "  if (NUMBER > 1 && process.env.NODE_TEST_CONTEXT)"
        " await new Promise((end) => setTimeout(end, 60000));\n"
        "  throw new Error('wrong');\n});\n",
        **more,
    )


REQUIRES = "const fs = require('node:fs');\nconst calc = require('../calc.cjs');\n"
IMPORTS = "import fs from 'node:fs';\nimport calc from '../calc.cjs';\n"
RUNNERS = {
    "pytest": Runner(
        "python3 -m pytest -q",
        (),
        **PYTHON,
        head=PYTHON_HEAD,
        test="\ndef test_PARTNUMBER():\n    log('PARTNUMBER')\n    assert calc.one() == 1\n",
    ),
    "unittest": Runner(
        "python3 -m unittest",
        (),
        **PYTHON,
        head=PYTHON_HEAD + "\nclass Test(unittest.TestCase):\n",
        test="    def test_PARTNUMBER(self):\n        log('PARTNUMBER')\n"
        "        self.assertEqual(calc.one(), 1)\n",
    ),
    "node": javascript(
        "node --test", ("node", "npm"), REQUIRES + "const { it } = require('node:test');\n"
    ),
    "jest": javascript("jest -i", ("jest", "npm"), REQUIRES, stops_in_a_file=False),
    "vitest": javascript("vitest run --globals --no-file-parallelism", ("vitest", "npm"), IMPORTS),
    "mocha": javascript("mocha", ("mocha", "npm"), REQUIRES),
    "go": Runner(
        "go test -p 1 ./...",
        ("go",),
        "calc.go",
        "package calc\n\nfunc One() int { return VALUE }\n",
        "PART/PART_test.go",
        'package PART\n\nimport (\n\t"os"\n\t"testing"\n\n\t"calc"\n)\n\n'
        "func log(word string) {\n\tfile, _ := os.OpenFile(LOG, os.O_APPEND|os.O_WRONLY, 0)\n"
        '\tfile.WriteString(word + " ")\n}\n\nfunc init() { log("PART") }\n',
        '\nfunc Test_PARTNUMBER(t *testing.T) {\n\tlog("PARTNUMBER")\n'
        '\tif calc.One() != 1 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
        prefix="Test_",
        files={"go.mod": "module calc\n\ngo 1.21\n"}
        | {f"{part}/doc.go": f"package {part}\n" for part in "abc"},
    ),
}
CASES = [
    *((name, "make") for name in ("unittest", "pytest", "go")),
    *((name, "npm") for name in ("node", "jest", "vitest", "mocha")),
    ("pytest", ""),
    ("node", "make"),
]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.mark.sample
@pytest.mark.parametrize(("name", "behind"), CASES)
def test_only_the_needed_file_is_loaded(tmp_path, log, name, behind):
    runner = RUNNERS[name]
    need(*runner.needs)
    project, wanted = runner.project(tmp_path / "p", log, behind), f"{runner.prefix}b2"
    with suite_of(project) as suite:
        files = [runner.fill(runner.path, part="b")]
        run = suite.run_edited(project.head(), "", {}, [wanted], files)
    assert (run.outcome, [r.name for r in run.having("passed")]) == ("green", [wanted]), run.tail
    assert log.read_text().split() == ["b", "b2"]


@pytest.mark.sample
@pytest.mark.parametrize(("name", "behind"), CASES)
def test_a_run_stops_at_the_first_failure(tmp_path, log, name, behind):
    runner = RUNNERS[name]
    need(*runner.needs)
    project = runner.project(tmp_path / "p", log, behind)
    wrong = {runner.source: runner.fill(runner.code, value=2).encode()}
    with suite_of(project) as suite:
        run = suite.run_edited(project.head(), "", wrong, None, stop_at_first_failure=True)
    failed = run.having("failed")
    assert (run.outcome, len(failed)) == ("red", 1 if runner.stops_in_a_file else 2), run.tail
    assert failed[0].name.endswith("1") and failed[0].message
    # Node runs a file on each core, so others may have begun.
    started = {word[0] for word in log.read_text().split() if word[1:]}
    assert len(started) == 1 or name == "node"


@pytest.mark.slow
def test_a_go_package_of_tests_alone_can_still_be_named(tmp_path, log):
    need("go")
    project = RUNNERS["go"].project(tmp_path / "p", log, "make")
    commit = project.commit({"a/doc.go": None, "Makefile": "test:\n\tgo test ./a ./b ./c\n"})
    with suite_of(project) as suite:
        run = suite.run_edited(commit, "", {}, ["Test_b1"], ["b/b_test.go"])
    assert (run.outcome, sorted(log.read_text().split())) == ("green", ["a", "b", "b1"])


# Enough text that leaving its file out is worth a run.
LARGE = "def test_large():\n    assert True\n" + "# filler\n" * 5000


def python_project(tmp_path, files):
    rules = {RULES: "checks: {test: python3 -m pytest -q}\n", "test_large.py": LARGE}
    return Project.create(tmp_path / "p", rules | files)


def test_the_files_that_inherit_a_test_are_loaded_with_it(tmp_path):
    project = python_project(
        tmp_path,
        {
            "test_base.py": "class TestBase:\n    def test_shared(self):\n        pass\n",
            "test_heir.py": "import test_base\n\nclass TestHeir(test_base.TestBase):\n    pass\n",
        },
    )
    with suite_of(project) as suite:
        assert suite.files_for(project.head(), ["test_shared"]) == {"test_base.py", "test_heir.py"}
        assert suite.files_for(project.head(), ["test_made_in_a_loop"]) is None


@pytest.mark.slow
def test_a_test_that_needs_another_file_loaded_is_not_failed_for_want_of_it(tmp_path):
    project = python_project(
        tmp_path,
        {
            "test_large.py": "import os\nos.environ['READY'] = '1'\n" + LARGE,
            "test_needy.py": "import os\n\ndef test_needy():\n    assert os.environ['READY']\n",
        },
    )
    first, second = project.head(), project.commit({"other.py": ""})
    with suite_of(project) as suite:
        suite.result(second)
        run = suite.result(first, ["test_needy"])
    assert (run.outcome, [r.name for r in run.having("passed")]) == ("green", ["test_needy"])
