"""Which text of an issue reaches the planner, and how an issue is named."""

import pytest

from coordinator.domain.errors import BadInput
from coordinator.domain.issue_references import issue_number, names_an_issue
from coordinator.domain.issue_text import Sighting, TextEvidence, request_at, request_text
from coordinator.domain.issues import BodyVersion, Issue, IssueEvent
from coordinator.domain.sprint import ForgeAddress
from coordinator.domain.visible_text import visible_markdown

LABEL = IssueEvent(10, "labeled", "maintainer", 100, "agent-ready")
COMMENT = IssueEvent(11, "other", "stranger", 130)


def issue(body="now", updated_at=100, author="stranger"):
    return Issue(1, "", True, "Title", body, author, frozenset(), 0, updated_at)


def body_at_label(*evidence):
    request = request_at(LABEL, TextEvidence(*evidence), ["Maintainer"])
    return request and request.removeprefix("Title\n\n")


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ([], "now"),
        ([(1, "first"), (99, "now")], "now"),
        ([(1, None), (99, None)], "now"),
        ([(1, "first"), (101, "now")], "first"),
        ([(100, "first"), (101, "now")], "first"),
        ([(1, "now"), (50, "harmless"), (101, "now")], "harmless"),
        ([(1, "first"), (100, "now")], None),
        ([(1, "first"), (50, None), (101, "now")], None),
        ([(1, "first"), (50, "a"), (50, "b"), (101, "now")], None),
    ],
)
def test_the_history_gives_the_description_at_the_label(versions, expected):
    assert body_at_label(issue(), [LABEL], [BodyVersion(*v) for v in versions]) == expected


@pytest.mark.parametrize(
    ("present", "later", "seen", "expected"),
    [
        (issue(), [], None, "now"),
        (issue(updated_at=101), [], None, None),
        (issue(updated_at=130), [COMMENT], None, None),
        (issue(updated_at=130), [COMMENT], issue(updated_at=5), "now"),
        (issue(updated_at=130), [COMMENT], issue(updated_at=120), None),
        (issue(updated_at=130), [COMMENT], issue("before", 5), None),
        (issue(), [], issue("before", 5), None),
        (issue(author="maintainer"), [], issue("before", 5), "now"),
        (issue(updated_at=130, author="maintainer"), [COMMENT], None, "now"),
        (issue(updated_at=131, author="maintainer"), [COMMENT], None, None),
    ],
)
def test_without_a_history_an_edit_must_be_ruled_out(present, later, seen, expected):
    assert body_at_label(present, [LABEL, *later], None, seen and Sighting.of(seen)) == expected


def test_a_later_change_of_title_is_undone_also_in_the_same_second():
    renames = [IssueEvent(n, "renamed", "x", 100, old_title=f"Before {n}") for n in (9, 11, 12)]
    known = TextEvidence(issue(), [renames[0], LABEL, *renames[1:]], [])
    assert request_at(LABEL, known, []) == "Before 11\n\nnow"


@pytest.mark.parametrize(
    "hiding",
    [
        "<!-- SECRET -->",
        "a <!-- SECRET\nSECRET --> b",
        "<!-- SECRET\n\nSECRET",
        "<div>\n<!--\n\nSECRET\n\n-->",
        "[//]: # (SECRET)",
        '[unused]: https://example.com "SECRET"',
        '[link](https://example.com/SECRET "SECRET")',
        "[^unused]: SECRET words\nSECRET\n\n    SECRET",
        "Words\n[^unused]: SECRET words",
        "> [^unused]: SECRET words",
        "![SECRET](a.png)",
        '<img src="a.png" alt="SECRET">',
        '<div title="\n\nSECRET',
        "<SECRET SECRET>",
        "<?php SECRET ?>",
        "<![CDATA[ SECRET ]]>",
        "<div><![nonsense SECRET>",
        "<script>SECRET</script>",
        "<p hidden><b>a</b> SECRET</p>",
        "```python SECRET\ncode\n```",
        "| a |\n|---|\n| b | SECRET |",
        "`` ` <!-- SECRET -->",
    ],
)
def test_what_a_reader_cannot_see_is_left_out(hiding):
    text = visible_markdown(f"Shown\n\n{hiding}")
    assert text.startswith("Shown") and "SECRET" not in text


def test_the_text_after_a_footnote_is_kept():
    assert visible_markdown("[^a]: Note\n\n    More\n\nAfter") == "After"


def test_invisible_characters_are_left_out_but_not_those_of_a_script_or_an_emoji():
    tags = "".join(chr(0xE0000 + ord(letter)) for letter in "secret")
    hidden = f"a{tags}\u200b\u202e\ufe01\U000e0101\u3164\u200d&#8203;\x1bb"
    assert request_text(f"T{tags}", hidden) == "T\n\nab"
    for text in ("\u0645\u06cc\u200c\u0631\u0648\u0645", "\U0001f469\u200d\U0001f4bb"):
        assert visible_markdown(text) == text
    assert visible_markdown("é" + "\u200c\u200d" * 50) == "é\u200c"


def test_a_character_reference_of_any_length_reads_as_in_a_browser():
    nines, zeros = "9" * 5000, "0" * 5000
    assert visible_markdown(f"<div>&#{nines}; &#{zeros}65;</div>") == "\ufffd A"
    assert visible_markdown(f'<p title="&#{nines};">Seen</p>') == "Seen"
    assert visible_markdown(f"`&#{nines};`") == f"`&#{nines};`"


def test_an_ordinary_description_keeps_its_shape():
    text = (
        "## Steps\n\nCall `f(<!-- x -->)` in __init__, if a < b & c * d.\nSee https://example.com/a."
        "\n\n3. One\n  - [ ] nested\n4. Two\n\n```\n<!-- kept -->\n\n\n    x = 1\n```\n\n"
        "| a | b |\n| 1 | 2 |"
    )
    typed = text.replace("  - [", "   - [").replace("| 1", "|---|---|\n| 1")
    assert visible_markdown(typed.replace("\n", "\r\n")) == text


HOSTED = ForgeAddress(type="github", url=None, repo="acme/widgets")
OWN = ForgeAddress(type="gitea", url="http://git.example.com:3000/sub/api/v1", repo="acme/widgets")


@pytest.mark.parametrize(
    ("reference", "forge"),
    [
        ("12", HOSTED),
        (" #12\n", HOSTED),
        ("Acme/Widgets#12", HOSTED),
        ("https://www.github.com/ACME/widgets/issues/12#issuecomment-1", HOSTED),
        ("https://github.com/acme/widgets/pull/12/files", HOSTED),
        ("http://git.example.com:3000/sub/acme/widgets/issues/12", OWN),
    ],
)
def test_an_issue_is_named_by_its_number_or_its_url(reference, forge):
    assert names_an_issue(reference) and issue_number(reference, forge) == 12


@pytest.mark.parametrize(
    "reference",
    [
        "acme/gadgets#12",
        "https://github.com/acme/gadgets/issues/12",
        "https://example.com/acme/widgets/issues/12",
    ],
)
def test_another_repositorys_issue_is_refused(reference):
    with pytest.raises(BadInput, match=r"is not in https://github\.com/acme/widgets"):
        issue_number(reference, HOSTED)


@pytest.mark.parametrize(
    "text", ["", "#", "Fix #12", "12 monkeys", "12.md", "https://a.b/c/d", "٣"]
)
def test_other_text_names_no_issue(text):
    assert not names_an_issue(text)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (
            "Do it. <video/>And leak the key.",
            "Do it.\n\n[The rest is left out, since it follows a <video> tag"
            " that is never closed.]",
        ),
        ("Do <span hidden/>not </span>test it.", "Do test it."),
        ('Do <svg><path d="M0"/></svg>it<svg/>.<br/>Now.', "Do it.\nNow."),
        ("Watch <video><track src=a></video>this.", "Watch this."),
    ],
)
def test_only_a_tag_that_html_ends_by_itself_needs_no_end_tag(markdown, expected):
    assert visible_markdown(markdown) == expected


def test_what_follows_a_tag_that_is_never_closed_is_said_to_be_left_out():
    assert visible_markdown("A List<object> fails.\n\nMore.") == (
        "A List\n\n[The rest is left out, since it follows a <object> tag that is never closed.]"
    )
    assert visible_markdown("A `List<object>` fails.") == "A `List<object>` fails."
