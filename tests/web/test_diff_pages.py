"""The marks in a diff, the pages of rounds, and the form for comments, over plain HTTP."""

import html
import re
from urllib.parse import unquote

import pytest

from coordinator.domain.errors import BadInput
from coordinator.domain.report import Attention, Finding
from coordinator.store import sprints
from coordinator.web.diff_links import place_url
from coordinator.web.line_comments import read_comments
from coordinator.web.page_request import Form
from tests.support.planning import CLAIM, planner
from tests.support.project import BAD, CALC, GOOD, unit_test, work
from tests.web.site import PAGE, managed, relayed

UNTESTED = GOOD.replace("def double", "def half(x):\n    y = x / 2\n    return y\n\n\ndef double")


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


def marked_lines(page):
    """Return the number and the text of each line that a mark covers."""
    rows = re.findall(r'<tr class="\w+ marked \w+"><td>(\d*)</td><td>(\d*)</td>(.*)</tr>', page)
    return [(int(new or old), text_of(rest)) for old, new, rest in rows]


def notes(page):
    found = re.findall(r'(?s)<p class="diff-mark.*?</p>', page)
    return [" ".join(text_of(note).split()) for note in found]


def report_places(world, *entries, findings=()):
    """Replace what the last round's report names."""
    with world.ctx.db.write() as tx:
        sprint = sprints.get(tx, "M-1").sprint
        last = sprint.rounds[-1].model_copy(update={"attention": entries, "findings": findings})
        sprints.save(tx, sprint, sprint.but(rounds=(*sprint.rounds[:-1], last)))


def entry(file, line):
    return Attention(kind="judge", file=file, line=line, detail=f"About {file}:{line}.")


def numbered(count):
    return "".join(f"line {number}\n" for number in range(1, count + 1))


def test_look_for_an_earlier_round(world, project, serve):
    then = "echo This is try $AILANG_ROUND."
    client = managed(world, project, serve, work(BAD), work(UNTESTED), then=then).signed_in()
    page = client.get(PAGE).text
    assert f'href="{PAGE}/rounds/1"' in page and f'href="{PAGE}/diff?since=1"' in page
    # The real evaluator has found that no test notices `half`, which is marked as a whole.
    whole = [(5, "+def half(x):"), (6, "+    y = x / 2"), (7, "+    return y")]
    assert marked_lines(page) == whole
    assert any(note.startswith("No test notices this function.") for note in notes(page))

    first = client.get(f"{PAGE}/rounds/1").text
    for words in ("Tests broken", "This is try 1.", "return 3 * x", "12 != 8"):
        assert words in first
    assert "return 2 * x" not in first
    (link,) = set(re.findall(r'href="([^"]*path=test_double.py[^"]*)"', first))
    found = client.get(html.unescape(link)).text
    assert marked_lines(found) == [(8, "+        self.assertEqual(calc.double(4), 8)")]

    since = text_of(client.get(f"{PAGE}/diff?round=2&since=1").text)
    assert "\N{MINUS SIGN}    return 3 * x" in since and "test_double.py" not in since
    for missing in ("rounds/3", "rounds/x", "diff?round=3", "diff?path=nowhere"):
        assert client.get(f"{PAGE}/{missing}").status_code == 404


def test_a_relayed_round_has_a_report_and_no_diff(world, serve):
    client = serve().signed_in()
    relayed(world, "fail", 40, issues=["Off by <one>"])
    relayed(world, round=2)
    page = client.get(f"{PAGE}/rounds/1").text
    assert "Off by &lt;one&gt;" in page and "no copy of its code" in page


@pytest.mark.slow
def test_every_entry_links_to_its_line_wherever_that_is(world, project, serve):
    project.commit({"old.txt": numbered(100), "still é&#.txt": numbered(50)})
    edited = "new\n" + numbered(100).replace("line 50\n", "")
    files = work() | {"old.txt": edited, "big.txt": numbered(2500)}
    client = managed(world, project, serve, files).signed_in()
    lines = {
        entry("old.txt", 20): "line 19",
        entry("old.txt", 46): "line 45",
        entry("old.txt", 100): "line 100",
        entry("still é&#.txt", 25): "line 25",
        entry("big.txt", 2400): "+line 2400",
        entry("big.txt", 9999): None,
        entry("nowhere.txt", 3): None,
        entry("calc.py", None): None,
    }
    finding = Finding(file="old.txt", line=80, issue="Wrong.")
    report_places(world, *lines, findings=(finding,))
    page = client.get(PAGE).text
    for place, text in (lines | {finding: "line 80"}).items():
        url = place_url(place, "M-1")
        assert html.escape(url) in page
        found = client.get(url).raise_for_status().text
        assert found.count(f'id="{url.partition("#")[2]}"') == 1
        assert dict(marked_lines(found)).get(place.line) == text
    order = list(map(unquote, re.findall(r'data-path="([^"]*)"', page)))
    assert order.index("nowhere.txt") > order.index("test_double.py") > order.index("still é&#.txt")
    assert "Judge, at line 2400" in page

    rows = client.get(place_url(finding, "M-1")).text
    unchanged = re.findall(r'"same[^"]*"><td>(\d+)</td><td>(\d+)</td><td></td><td>(.*?)<', rows)
    assert len({new for _, new, _ in unchanged}) == len(unchanged) > 25
    for old, new, text in unchanged:
        assert text == f"line {old}" == edited.split("\n")[int(new) - 1]


@pytest.mark.slow
def test_a_mark_follows_its_line_to_a_newer_commit_and_never_takes_another(world, project, serve):
    client = managed(world, project, serve, work() | {"a.txt": numbered(40)}).signed_in()
    report_places(world, entry("a.txt", 10), entry("a.txt", 30))
    moved = "one\ntwo\n" + numbered(40).replace("line 30", "changed")
    pushed = project.push({"a.txt": None, "b.txt": moved})
    world.tick()
    assert world.sprint()["commit"] == pushed
    page = client.get(place_url(entry("a.txt", 10), "M-1")).text
    assert marked_lines(page) == [(12, "+line 10")] and "judged earlier work" in page
    assert "About a.txt:30. It names line 30, which has changed since" in notes(page)[0]


@pytest.mark.slow
def test_a_changed_test_and_its_finding_are_marked_each_on_its_side(world, project, serve):
    bent = "# One.\n# Two.\n" + unit_test("add", "calc.add(1, 2), -1")
    files = work(GOOD.replace("a + b", "a - b")) | {"test_add.py": bent}
    client = managed(world, project, serve, files, max_rounds=1).signed_in()
    page = client.get(f"{PAGE}/diff?path=test_add.py").text
    assert [number for number, _ in marked_lines(page)] == [9, 8, 10]
    assert [note.partition(".")[0] for note in notes(page)] == ["Changed test", "Open finding"]
    # The finding names the base's assertion, which the diff removes.
    assert re.search(r'add\(1, 2\), 3\)</td></tr>\s*<tr class="notes below">', page)


@pytest.mark.slow
def test_the_planners_tests_are_marked(world, project, serve):
    world.manage(project, world.replaying({"calc.py": GOOD}, then=CLAIM), planner=planner(world))
    assert world.cli("sprint", "plan", "Add double", "--id", "M-1", "--submit").code == 0
    world.work()
    page = serve().signed_in().get(PAGE).text
    assert [number for number, _ in marked_lines(page)] == [7, 8]
    assert [note.partition(".")[0] for note in notes(page)] == ["Acceptance test"]


@pytest.mark.slow
def test_an_unchecked_comment_is_marked_where_its_line_has_gone(world, project, serve):
    client = managed(world, project, serve, work(), work(f"# One.\n{GOOD}")).signed_in()
    comment = {"file": "calc.py", "line": 2, "text": "Explain this."}
    assert world.decide("reject", feedback="Thanks.", comments=[comment]).status < 300
    world.work()
    assert marked_lines(client.get(PAGE).text) == [(3, CALC.split("\n")[1])]


def comments_in(**fields):
    typed = {"file": "a.py", "line": "7", "text": "Why?\r\nSay so."} | fields
    sent = {f"comment-4-{name}": value for name, value in typed.items() if value}
    found = read_comments(Form({"commit": "c" * 40, "comment-1-file": "blank.py", **sent}))
    return [(comment.file, comment.line, comment.text) for comment in found]


def test_a_comment_has_a_line_number_only_if_that_is_right_for_the_executor():
    assert comments_in(commit="c" * 40, code="x") == [("a.py", 7, "Why?\nSay so.")]
    assert comments_in(text=" ") == []
    assert comments_in(removed="1", code="x = `y`", text="Keep it.") == [
        ("a.py", None, "On the removed line 7 (`x = 'y'`): Keep it.")
    ]
    assert comments_in(commit="b" * 40, text="No.") == [
        ("a.py", None, f"On line 7 of the earlier commit {'b' * 12}: No.")
    ]


@pytest.mark.parametrize(
    "fields", [{"file": ""}, {"line": ""}, {"line": "0"}, {"line": "²"}, {"text": "x" * 10_001}]
)
def test_a_comment_that_cannot_be_sent_is_named(fields):
    with pytest.raises(BadInput, match='The comment "'):
        comments_in(**fields)
