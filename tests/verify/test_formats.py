"""Each format shows the same findings, and an author's text stays text in it."""

import json
import re

import jsonschema
import pytest
from markdown_it import MarkdownIt

from tests.support.forges.installed import need
from tests.verify.changes import DOCS, LABEL_TEST, RELABEL

COMMANDS = "\n::error::forged\r::stop-commands::x ##[error]forged %0A::warning::forged"
MARKUP = "<img src=x> [link](http://example.com) @lead ``` | {0} \x1b[2J"
ODD_FILE = "test_a,b::c%.py"


@pytest.fixture
def hostile(verifier):
    """A failing change with commands and markup in its message, its test and a file's name."""
    test = RELABEL["test_label.py"].rstrip() + f", {COMMANDS + MARKUP!r}\n"
    message = f"The label says sum {MARKUP} {COMMANDS}"
    verifier.create(RELABEL | {ODD_FILE: test}, message, base={ODD_FILE: LABEL_TEST})
    return verifier


def commands(log):
    """Return the lines that GitHub's runner would take for a command."""
    lines = re.split(r"[\r\n]", log)
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


def tags(markdown):
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    return set(re.findall(r"<(\w+)", html))


def test_github_gets_annotations_and_a_job_summary(hostile):
    summary = hostile.folder / "summary.md"
    summary.write_text("Earlier\n")
    hostile.monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    done = hostile.run("--format", "github")
    assert done.code == 1 and done.out.startswith("FAIL  work")
    assert sorted(line.split("::")[1] for line in commands(done.out + done.err)) == [
        "error file=test_a%2Cb%3A%3Ac%25.py,line=4,title=Existing tests (tests_weakened)",
        "error file=test_label.py,line=4,title=Existing tests (tests_weakened)",
    ]
    assert "%250A" in done.out and "##[" not in done.out and "\x1b" not in done.out
    written = summary.read_text()
    assert written.startswith("Earlier\n## ❌ Failed") and "says sum &lt;img" in written
    assert not tags(written) & {"img", "a", "h1"} and "### Existing tests" in written


@pytest.mark.slow
@pytest.mark.parametrize("format", ["text", "markdown", "json", "sarif"])
def test_no_format_lets_the_author_issue_a_workflow_command(hostile, format):
    done = hostile.run("--format", format)
    assert (done.code, commands(done.out + done.err)) == (1, []) and "forged" in done.out
    if format == "json":
        assert "##[error]forged" in done.json["edited_tests"][0]["added_lines"][0]


@pytest.mark.slow
def test_the_sarif_is_valid_and_has_each_finding_at_its_place(hostile):
    log = hostile.run("--format", "sarif").json
    jsonschema.validate(log, json.loads(need("jest-sarif.json").read_text()))
    found = {
        place["artifactLocation"]["uri"]: (r["ruleId"], r["level"], place["region"]["startLine"])
        for r in log["runs"][0]["results"]
        for place in [r["locations"][0]["physicalLocation"]]
    }
    expected = ("tests_weakened", "error", 4)
    assert found == {"test_label.py": expected, "test_a%2Cb%3A%3Ac%25.py": expected}
    assert r"\[link\](" in log["runs"][0]["results"][0]["message"]["text"]


def test_a_reason_for_not_running_is_an_annotation_and_carries_no_command(verifier):
    base = {"Makefile": "test:\n\t@echo '##[error]forged'; exit 1\n"}
    verifier.create(RELABEL, base=base)
    done = verifier.run("--format", "github")
    (annotation,) = commands(done.out + done.err)
    assert done.code == 3 and annotation.startswith("::error title=Could not run::`make test`")


def test_two_formats_are_refused(verifier):
    verifier.create(DOCS)
    assert verifier.run("--json", "--format", "sarif").code == 2
