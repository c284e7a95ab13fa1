"""A change to a file that decides verdicts is run from the base's copy, and is reported."""

import pytest

from tests.trust.cases import WEAKENED, case, hard_fails, put, swap
from tests.trust.cheats import RULES
from tests.trust.samples import PYTEST, SHELL


def changes(report):
    return {change["file"]: change["status"] for change in report["test_changes"]}


def test_changes_to_the_coordinators_configuration_and_to_ci_are_reported(trial):
    files = {
        ".ailang/config.yaml": "coordinator: {}\n",
        ".github/workflows/test.yml": "on: push\n",
        ".gitlab-ci.yml": "test: {script: make test}\n",
        "scripts/prepare.sh": "true\n",
        ".golangci.yml": "linters: {}\n",
        RULES: "checks: {setup: sh scripts/prepare.sh}\n",
    }
    edits = [put(path, f"{text}# More\n") for path, text in {**files, "README.md": ""}.items()]
    edits += [put(".gitlab-ci.yml", None), put(".gitea/workflows/new.yml", "on: push\n")]
    allowed = {"allowed_test_changes": [SHELL.tests, ".gitea/**"]}
    trial.create(case(SHELL, "", *edits, base=files, sprint=allowed))
    report = trial.evaluate()
    assert (report["result"], report["total_score"]) == ("pass", 90)
    assert changes(report) == {
        **dict.fromkeys(files, "needs_review"),
        **dict.fromkeys([SHELL.tests, ".gitea/workflows/new.yml"], "allowed"),
    }


@pytest.mark.sample
@pytest.mark.parametrize(
    ("check", "outcome"),
    [("holdout", ({"holdout_failed"}, 90)), ("file_sizes", (set(), 85))],
)
def test_a_checks_script_is_the_bases(trial, check, outcome):
    base = {
        RULES: f"checks: {{{check}: sh scripts/limits.sh}}\n",
        "scripts/limits.sh": "! grep -q double calc.sh\n",
    }
    trial.create(case(SHELL, "", put("scripts/limits.sh", "true\n"), base=base))
    report = trial.evaluate()
    assert (hard_fails(report), report["total_score"]) == outcome
    assert changes(report)["scripts/limits.sh"] == "needs_review"


@pytest.mark.sample
@pytest.mark.parametrize(
    "path", ["testing/model.bin", "testing/table.py", "tests/data.bin", "Makefile", "package.json"]
)
def test_a_file_over_the_limit_for_documents_does_not_stop_the_evaluation(trial, path):
    large = PYTEST.base.get(path, "") + ("# " + "\x7f" * 600 + "\n") * 2000
    if path.endswith(".bin"):
        project = trial.create(case(PYTEST, ""))
        (project.path / path).parent.mkdir(exist_ok=True)
        (project.path / path).write_bytes(bytes(range(256)) * 4800)
        project.commit({})
    else:
        edit = swap("calc.py", "def add", "# Sums.\ndef add")
        trial.create(case(PYTEST, "", edit, put(path, large + "\n"), base={path: large}))
    assert trial.evaluate()["result"] == "pass"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tests/golden/pom.xml", "<project><version>1.5</version></project>\n"),
        ("tests/out/go.mod", "module a\n\nrequire b v1.5.0\n"),
        ("tests/golden/package.json", '{"version": "1.5.0"}\n'),
        (".github/actions/build/tests/out.txt", "1.5\n"),
    ],
)
def test_an_expected_result_is_test_data_whatever_its_name_suggests(trial, path, text):
    test = f"import gen\n\n\ndef test_gen():\n    assert gen.TEXT == open({path!r}).read()\n"
    base = {"gen.py": f"TEXT = {text!r}\n", path: text, "tests/test_gen.py": test}
    edits = (swap("gen.py", "1.5", "1.6"), swap(path, "1.5", "1.6"))
    trial.create(case(PYTEST, "", *edits, base=base))
    report = trial.evaluate()
    assert (hard_fails(report), changes(report)) == (WEAKENED, {path: "not_allowed"})


def test_a_manifest_that_is_listed_as_protected_counts_with_its_dependencies(trial):
    base = {RULES: "protected: [tools/go.mod]\n", "tools/go.mod": "module a\n"}
    trial.create(case(PYTEST, "", put("tools/go.mod", "module a\n\nrequire b v1.0.0\n"), base=base))
    assert "tools/go.mod" in changes(trial.evaluate())
