"""Readers of what agents, test runners, providers and forges send, and what makes it harmless."""

import json
import re
from contextlib import suppress
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.markers import quoted, read_markers
from coordinator.domain.pull_wording import escaped
from coordinator.evaluation.parsing.result_reader import ResultReader
from coordinator.evaluation.running.instruments import Instruments
from coordinator.evaluation.running.inventory import Inventory
from coordinator.forge.registry import FORGES
from coordinator.runners.masking import MASK, Secrets
from coordinator.runners.providers.rate_limits import reset_time
from tests.support.documents import damaged, spliced

NOW = 1_800_000_000
MARKERS = spliced(
    *("\nEVALUATION_RESULT: pass", "\nEVALUATION_RESULT: ", "\nEVALUATION_SCORE: ", "\nBLOCKED: "),
    *("\nEVALUATION_VERDICT: PASS score=", "fail", "90", "/100", "/", "\n", "**", "> ", "\x1b["),
    "\nEVALUATION_SCORE: 90/",
)
RESETS = spliced(
    *("try again in ", "resets ", "resets at 3pm (", "retry on Feb 30, ", "Dec 31, 9999 11:59pm"),
    *("1", "5", "h", "ms", " min", "s", "am", ":61", "UTC", "Europe", "/", ")", "try again in 5"),
    most=5,
)
JEST_TEST = {"title": "t", "ancestorTitles": ["s"], "status": "failed", "failureMessages": ["No"]}
JEST = {"testResults": [{"name": "a.js", "status": "failed", "assertionResults": [JEST_TEST]}]}
HOOK_LINE = {"file": "a.py", "path": ["T", "t"], "status": "failed", "details": "No", "line": 3}
PRINTED = {
    "go": spliced(
        *("=== RUN   TestA\n", "--- FAIL: TestA (0s)\n", "--- PASS: TestA/b (0s)\n", "\nFAIL\tp\n"),
        *("\nok  \tp\n", "    a_test.go:", "3", ": no\n", "\\"),
    ),
    "cargo": spliced(
        *("\ntest a::b ... FAILED\n", "\ntest c ... ok\n", "---- a::b stdout ----\n", "3", ":5:\n"),
        "thread 'a::b' panicked at src/lib.rs:",
    ),
    "junit": st.builds(
        '<?xml version="1.0"?><testsuite><testcase name="t" {}>{}</testcase></testsuite>'.format,
        st.sampled_from(['classname="a.T"', 'file="a.py"', 'classname=""', ""]),
        spliced("a.py:", "3", 'File "a.py", line ', "\nE  no", "&#0;", ":", most=5).map(
            "<failure>{}</failure>".format
        ),
    ),
    "jest": damaged(JEST).map(json.dumps),
    "lines": damaged(HOOK_LINE).map(json.dumps),
}
WRITTEN_TO = {
    "junit": ["report.xml"],
    "jest": ["node-1.json"],
    "lines": ["unittest-1.jsonl", "node-1.jsonl"],
}
WEBHOOK = {
    "repository": {"full_name": "acme/widgets"},
    "pull_request": {"number": 1, "head": {"ref": "work", "sha": "abc"}},
    "issue": {"number": 1, "pull_request": {"url": "u"}},
    "ref": "refs/heads/work",
    "after": "abc",
}


class NoTests(Inventory):
    def __init__(self):
        self.sources = {}


@settings(max_examples=300)
@given(MARKERS)
def test_markers_give_a_score_in_range_or_no_verdict(output):
    with suppress(CouldNotRun):
        verdict = read_markers(output).verdict()
        assert verdict is None or 0 <= verdict.score <= 100


@given(MARKERS, st.sampled_from(["pass", "fail"]), st.integers(0, 100))
def test_quoted_text_adds_no_marker_to_a_real_verdict(noise, result, score):
    real = f"EVALUATION_RESULT: {result}\nEVALUATION_SCORE: {score}/100"
    assert read_markers(f"{quoted(noise)}\n{real}") == read_markers(real)


@pytest.mark.parametrize("runner", PRINTED)
@settings(max_examples=150)
@given(data=st.data())
def test_whatever_a_runner_prints_gives_results_that_can_be_stored(runner, tmp_path_factory, data):
    known = ("a.py", "a.js", "a_test.go", "src/lib.rs")
    reader = ResultReader(str.strip, lambda path: path if path in known else None, NoTests())
    folder, text = tmp_path_factory.mktemp("results"), data.draw(PRINTED[runner])
    for name in WRITTEN_TO.get(runner, ()):
        (folder / name).write_text(text, errors="replace")
    for result in Instruments(folder, {}, reader).results(text, folder.glob("*.xml")):
        assert json.loads(result.model_dump_json())["status"] in ("passed", "failed", "skipped")


@given(
    st.sampled_from(["pull_request", "issue_comment", "push", "status"]),
    damaged(WEBHOOK, "refs/tags/v1", "0000"),
)
def test_a_webhook_gives_the_same_sound_hint_as_json_and_as_a_form(event, payload):
    headers, body = {"x-github-event": event}, json.dumps(payload)
    with suppress(BadInput):
        hint = FORGES["github"].read_hint(headers, body.encode())
        assert hint == FORGES["github"].read_hint(headers, urlencode({"payload": body}).encode())
        assert hint is None or all(type(n) is int and 0 < n < 2**63 for n in hint.numbers)


@settings(max_examples=400)
@given(RESETS, spliced("5", "nan", "inf", "-", "Fri, 15 Jan 2027 ", "09:00:00 ", "+", most=4))
def test_a_reset_is_in_the_coming_month_or_unknown(message, header):
    time = reset_time(message, {"Retry-After": header}, NOW)
    assert time is None or NOW < time <= NOW + 32 * 86400


@given(st.integers(0, 99), st.integers(1, 59))
def test_a_stated_delay_is_read_exactly(hours, minutes):
    message = f"Please try again in {hours}h {minutes}m."
    assert reset_time(message, {}, NOW) == NOW + hours * 3600 + minutes * 60


@settings(max_examples=300)
@given(
    spliced(
        *("*", "_", "`", "[a]", "(b)", "!", "<b>", "<!--", "&amp;", "\\", "|", "~~", "@ann", "#1"),
        *("GH-1", "http://a.test", "www.a.test", "a", " "),
    )
)
def test_inert_text_renders_as_itself_and_refers_to_nothing(text):
    _, line, _ = MarkdownIt().enable("strikethrough").parse(f"Said: {escaped(text, 10**6)} .")
    assert {token.type for token in line.children} == {"text"}
    shown = "".join(token.content for token in line.children)
    assert not re.search(r"(?i)[@#]\w|\bgh-\d|://|www\.", shown)
    expected = f"Said: {' '.join(text.split())} .".replace("\0", "\ufffd")
    assert shown.replace("\u200b", "") == expected.replace("\u200b", "")


@given(st.data(), st.lists(st.text("XYZ", min_size=8, max_size=10), min_size=1, max_size=3))
def test_no_part_of_a_secret_shows_even_where_two_overlap(data, hidden):
    secrets = Secrets()
    hidden = [*hidden, hidden[0][-4:] + "QQQQQ"]
    secrets.add(hidden)
    pieces = st.sampled_from([*hidden, hidden[0] + "QQQQQ", " and ", "\n"])
    text = "".join(data.draw(st.lists(pieces, max_size=5)))
    assert not set(secrets.mask(text)) & set("XYZQ")


@given(
    spliced("word", " ", "sk-", "://", ":", "=", most=5), st.sampled_from(["sk-", "ghp_", "alc_"])
)
def test_a_key_is_masked_by_its_shape_wherever_it_stands(around, prefix):
    masked = Secrets().mask(f"{around} {prefix}{'Z' * 43} {around}")
    assert MASK in masked and "Z" * 8 not in masked
