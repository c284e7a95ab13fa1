"""Reading, finding and writing eval files, and reading an agent's verdict."""

import io
import sys

import pytest

from coordinator.domain.errors import BadInput
from coordinator.evals.eval_file import read_eval
from coordinator.evals.verdicts import read_verdict
from tests.evals.samples import eval_text, suite_text
from tests.support.project import Project


@pytest.mark.parametrize(
    "text",
    [
        "It has valid <prompt> and <expectation> tags",
        "It ends in </prompt>\nor in </expectation>\nand goes on.",
        "<prompt> opens it, and </prompt> closes it.".replace("<prompt> o", "A <prompt> o"),
        f"Write this:\n{eval_text()}Then stop.",
        "Write this:\n```md\n</prompt>\n<expectation>\n```",
        "# Not the title\n{{ braces }} {% stay %} & <b>so</b> é",
        "first\n    indented\n\nlast",
    ],
)
def test_both_parts_are_read_whole(text):
    source = f"<prompt>\n{text}\n</prompt>\n<expectation>\n{text}\n</expectation>"
    file = read_eval(source, "a/b.eval.md")
    assert (file.title, file.prompt, file.expectation) == ("b", text, text)


@pytest.mark.parametrize(
    "text",
    [
        "# T\n<prompt>do</prompt><expectation>see</expectation>",
        "# T\nOn <prompt> tags.\n<Expectation>see</Expectation>\n  <PROMPT>\n   do\n  </PROMPT> ",
    ],
)
def test_other_layouts(text):
    file = read_eval(text, "x")
    assert (file.title, file.prompt, file.expectation) == ("T", "do", "see")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (eval_text().replace("</prompt>", ""), "x:3: <prompt> is never closed"),
        (eval_text().replace("</expectation>", ""), "x:7: <expectation> is never closed"),
        (eval_text().replace("<prompt>", ""), "x:5: </prompt> closes nothing"),
        (eval_text().partition("<expectation>")[0], "x:5: there is no <expectation>"),
        (eval_text(expectation=" "), "x:7: <expectation> is empty"),
        (eval_text() * 2, "x:12: a second <prompt>"),
        ("", "x:1: there is no <prompt>"),
    ],
)
def test_a_malformed_file_is_placed(text, error):
    with pytest.raises(BadInput, match=error):
        read_eval(text, "x")


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("SUCCESS", "pass"),
        ("Both exist.\n\n**SUCCESS**: they match", "pass"),
        ("## Verdict: SUCCESS\nThey match.", "pass"),
        ("```\nSUCCESS - fine\n```", "pass"),
        ("It printed:\n```\nFAIL: test_x\n```\nSUCCESS: it fails as it should", "pass"),
        ("FAIL the copy differs", "fail"),
        ("SUCCESS: step one\nResult: FAILED", "fail"),
        ("FAIL: step one\nSUCCESS: step two", "no_verdict"),
        ("It printed:\n```\nSUCCESS\n```\nThat is all.", "no_verdict"),
        ("> SUCCESS", "no_verdict"),
        ("Status: SUCCESS\nFAIL: SUCCESS was printed, but no copy.", "fail"),
        ("- SUCCESS: step 1\n- step 2 broke", "no_verdict"),
        ("SUCCESS: step 1\n\nOverall: FAIL", "no_verdict"),
        ("SUCCESS: step 1\nFail: step 2", "no_verdict"),
        ("It printed:\n\n    SUCCESS\n\nbut made no file.", "no_verdict"),
        ("It printed:\n```\nSUCCESS", "no_verdict"),
        ("SUCCESS or FAIL", "no_verdict"),
        ("SUCCESS criteria were not met", "no_verdict"),
        ("SUCCESS: false", "no_verdict"),
        ("SUCCESSFUL", "no_verdict"),
        ("It was a success.", "no_verdict"),
        ("Print:\nSUCCESS\nSUCCESS: built\n", "no_verdict"),
        ("SUCCESS: built", "no_verdict"),
        ("", "no_verdict"),
    ],
)
def test_only_a_plain_verdict_counts(answer, status):
    assert read_verdict(answer, "Print:\nSUCCESS\nSUCCESS: built\n").status == status


@pytest.mark.parametrize("in_git", [True, False])
def test_list_finds_all_that_is_not_ignored_and_executes_nothing(world, monkeypatch, in_git):
    root = world.folder / "some é"
    project = Project.create(root, {}) if in_git else Project(root)
    windows = "\ufeff" + eval_text("a\nb", title="Café").replace("\n", "\r\n")
    project.write(
        {
            ".gitignore": "build/\n",
            "build/x.eval.md": eval_text(),
            "node_modules/p/x.eval.md": eval_text(),
            ".hidden/deep/a b.eval.md": windows,
            "s.eval.py": suite_text(top="raise SystemExit(7)"),
        }
    )
    monkeypatch.chdir(root)
    listed = world.cli("evals", "list", "--json")
    assert listed.code == 0
    assert [(e["path"], e["title"], e["prompt"]) for e in listed.json] == [
        (".hidden/deep/a b.eval.md", "Café", "run: a\nb"),
        ("s.eval.py", "Reading.", None),
    ]


def test_create_warns_and_never_overwrites(world):
    context = "Serve /srv/app on localhost:3000 with the existing database; GET /health and/or a/b."
    made = world.cli("evals", "create", "web-app", "--context", context, "--expectation", "200")
    assert made.code == 0
    assert [line.split("'")[1] for line in made.err.splitlines()] == [
        "/srv/app",
        "localhost:3000",
        "existing database",
    ]
    again = world.cli("evals", "create", "web-app.eval.md", "--context", "x", "--expectation", "y")
    assert again.code == 1 and "never overwritten" in again.err
    (listed,) = world.cli("evals", "list", "--json").json
    assert (listed["title"], listed["prompt"]) == ("Web app", context)


@pytest.mark.parametrize(
    ("typed", "code"),
    [("one\ntwo\n\nthree\n", 0), ("one\n\n", 2), ("<prompt>\n\nthree\n", 2)],
)
def test_create_asks_and_writes_only_what_reads_back(world, monkeypatch, typed, code):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    assert world.cli("evals", "create", "x").code == code
    listed = world.cli("evals", "list", "--json").json
    assert [(e["prompt"], e["expectation"]) for e in listed] == (
        [] if code else [("one\ntwo", "three")]
    )
