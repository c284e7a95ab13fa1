"""Whatever a person or an agent writes is read, or refused with a message. Nothing crashes."""

import json
import math
from contextlib import suppress

import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from coordinator.domain import markdown, times
from coordinator.domain.documents import decode, dump_json, parse_json, read_document
from coordinator.domain.errors import BadInput
from coordinator.domain.foreign_report import read_report
from coordinator.domain.messages import TYPES, Graded, read_fields, read_payload
from coordinator.domain.sprint_file import read_sprint_file
from coordinator.domain.yaml_documents import parse_yaml
from tests.support.documents import damaged, spliced, values

JSON_TEXT = spliced(
    *("{", "}", "[", "]", '"', ":", ",", '"a"', '"\\ud83d"', '"\\ude00"', "1e999", "NaN", "-", "1"),
    '{"type": "blocked"',
)
YAML_TEXT = spliced(
    *("a: ", "- ", "\n", "  ", "&x ", "*x", "<<: ", "? ", "[", "]", "{", "}", "---\n", "'", "x"),
    *("!!int ", "!!bool ", "!!float ", "!!timestamp ", "!!set ", "!!binary ", "!!omap ", "= "),
    *("2026-13-45", "0x", "1:2:3", '"\\ud800"', '"\\UFFFFFFFF"'),
    most=6,
)
DESIGN_DOC = spliced(
    *(
        "# Title\n",
        "**Status**: ",
        "**Status: ",
        "**",
        "Status:",
        "## Status\n",
        "| Status | ",
        "|",
    ),
    *("Planned", "\n", "\n\n", "```\n", "    ", "---\n", "- [ ] a\n", "- [x] b\n", "> ", "TBD"),
)
FINDING = {"file": "a.py", "line": 3, "issue": "Wrong", "severity": "high"}
REPORT = {
    "sprint_id": "M-1",
    "evaluation_round": 1,
    "result": "fail",
    "score": 50,
    "score_breakdown": {"tests_pass": {"score": 20}},
    "hard_fails": [{"condition": "tests_broken", "details": "Red"}],
    "issues": [FINDING],
}
SPRINT_FILE = {
    "sprint_id": "M-1",
    "design_doc": "docs/a.md",
    "velocity": {"actual_days": 1},
    "allowed_test_changes": ["tests/*"],
    "features": [
        {
            "id": "F1",
            "passes": True,
            "acceptance_criteria": ["A", {"criterion": "B", "check": "x"}],
        },
        {"id": "F2", "status": "done", "tasks": [{"name": "T", "criteria": {"a": "C"}}]},
    ],
}


@given(values(["a", "é"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_json_survives_each_encoding(value, codec):
    assert parse_json(read_document(dump_json(value, 2).encode(codec), "It"), "It") == value


@given(st.binary(max_size=12), st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]))
def test_any_bytes_become_text_that_can_be_stored(data, mark):
    assert "\r" not in read_document(mark + data, "It").encode().decode()


@given(JSON_TEXT)
def test_json_that_is_accepted_can_be_stored_as_strict_json(text):
    with suppress(BadInput):
        value = parse_json(text, "It")
        assert json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == value


@given(st.integers(1, 130), st.sampled_from([("[", "]"), ('{"a":', "}")]))
def test_both_formats_take_64_levels_and_no_more(depth, brackets):
    for parse in (parse_json, parse_yaml):
        try:
            parse(f"{brackets[0] * depth} 1{brackets[1] * depth}", "It")
        except BadInput as error:
            assert depth > 64 and "64 levels" in str(error)
        else:
            assert depth <= 64


@settings(max_examples=500)
@given(YAML_TEXT)
@example("a: !!bool maybe")
@example("a: !!timestamp x")
@example('a: "\\ud83d"')
@example('a: "\\UFFFFFFFF"')
def test_yaml_that_is_accepted_can_be_stored(text):
    with suppress(BadInput):
        json.dumps(parse_yaml(text, "It"), ensure_ascii=False, default=str, skipkeys=True).encode()


@given(values(["a", "b"]))
def test_yaml_reads_back_what_was_written(value):
    assert parse_yaml(yaml.safe_dump({"key": value}), "It") == {"key": value}


@given(spliced("1", "0", ".", "5", " ", "s", "ms", "m", "h", "d", "w", "-", "e9", "inf", most=5))
def test_a_duration_is_finite_and_not_negative(text):
    with suppress(BadInput):
        assert 0 <= times.duration(text) < math.inf


@given(st.integers(1, 10**8))
def test_a_spoken_duration_reads_back_rounded_down(seconds):
    assert seconds / 2 < times.duration(times.format_duration(seconds)) <= seconds


@settings(max_examples=300)
@given(DESIGN_DOC, st.sampled_from(["utf-8", "utf-16"]))
@example("```\n**Status**: Planned\n", "utf-16")
@example("# Title\r```\n", "utf-8")
def test_a_status_that_is_set_is_read_back_and_setting_it_again_changes_nothing(text, codec):
    changed = markdown.with_status(text.encode(codec), "Implemented")
    assert markdown.find_status(decode(changed)).value == "Implemented"
    assert markdown.with_status(changed, "Implemented") == changed


@given(DESIGN_DOC)
def test_boxes_and_pending_lines_point_at_their_lines(text):
    text = read_document(text.encode(), "It")
    lines = text.split("\n")
    assert all("[" in lines[box.line - 1] for box in markdown.checklist(text))
    assert all(lines[number - 1].strip() == line for number, line in markdown.pending_lines(text))


@settings(max_examples=200)
@given(damaged(SPRINT_FILE, "F1", "F2", "../up", "done"))
def test_a_sprint_files_features_are_distinct_and_its_criteria_belong_to_them(fields):
    with suppress(BadInput):
        read = read_sprint_file(json.dumps(fields), "It")
        ids = [feature.id for feature in read.features]
        assert len(set(ids)) == len(ids)
        assert all(c.text and c.feature_id in (*ids, "sprint") for c in read.criteria)
        assert ".." not in (read.design_doc or "").split("/")


@given(st.lists(st.sampled_from(["A", "A#2", "A#3", "#2", None]), min_size=1, max_size=4))
def test_no_feature_hides_another(ids):
    text = json.dumps({"features": [{"id": each} for each in ids]})
    assert len(read_sprint_file(text, "It").features) == len(ids)


@settings(max_examples=200)
@given(damaged(REPORT, "pass", "69.9/100"), spliced("eval_", "M", "_round_", "2", most=5))
def test_any_foreign_report_is_read(fields, name):
    report = read_report(fields, name)
    assert report.result in ("pass", "fail", None)
    assert all(finding.issue and finding.model_dump_json() for finding in report.findings)


@settings(max_examples=200)
@given(
    st.sampled_from(list(TYPES)),
    damaged(REPORT | {"reason": "Stuck", "branch": "b", "commit": "abcd", "design_doc": "a.md"}),
)
def test_a_typed_message_is_work_or_is_refused_and_never_mail(kind, fields):
    with suppress(BadInput):
        payload = read_payload(read_fields(json.dumps(fields | {"type": kind})))
        assert payload.type == kind
        if isinstance(payload, Graded):
            assert 0 <= payload.verdict().score <= fields["score"] <= 100


@given(st.sampled_from(list(TYPES)), JSON_TEXT)
def test_broken_json_that_names_a_type_is_never_mail(kind, rest):
    with suppress(BadInput):
        assert read_fields(f'{{"type": "{kind}", {rest}') is not None
