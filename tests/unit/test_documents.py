import os

import pytest

from coordinator.cli import arguments
from coordinator.domain import names, times
from coordinator.domain.documents import (
    MAX_BYTES,
    decode,
    encode_like,
    parse_json,
    printable,
    read_document,
)
from coordinator.domain.errors import BadInput, TooLarge
from coordinator.domain.yaml_documents import parse_yaml


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_document_reads_the_same_however_it_was_saved(codec, newline):
    assert read_document(f"café{newline}“x”".encode(codec), "f") == "café\n“x”"


SAVED = [
    *(("", codec) for codec in ("utf-8", "cp1252")),
    *(("\ufeff", codec) for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")),
    ("\ufeff\ufeff", "utf-8"),
]


@pytest.mark.parametrize(("mark", "codec"), SAVED)
def test_short_text_is_never_guessed_at(mark, codec, caplog):
    for text in ("", "a", "é", "£", "€5", "Größe", "x\0y", "<?xml encoding='koi8-r'?>é"):
        assert decode((mark + text).encode(codec)) == text
    assert not caplog.records


@pytest.mark.parametrize(("mark", "codec"), SAVED)
def test_changed_text_is_saved_as_the_original_was(mark, codec):
    assert encode_like(f"{mark}café".encode(codec), "thé") == f"{mark}thé".encode(codec)


@pytest.mark.parametrize(("mark", "codec"), SAVED)
def test_text_added_to_an_empty_file_is_read_back(mark, codec):
    assert decode(encode_like(mark.encode(codec), "thé")) == "thé"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "cp1252"])
def test_an_argument_is_read_as_a_file_is(codec):
    assert arguments.text(os.fsdecode("Größe\n€5".encode(codec))) == "Größe\n€5"


def test_bytes_that_windows_1252_lacks_are_read_as_latin_1():
    assert decode(b"caf\xe9 \x81") == "café \x81"


def test_the_size_limit_is_exact():
    assert len(read_document(b"x" * MAX_BYTES, "f")) == MAX_BYTES
    with pytest.raises(TooLarge, match="1 MiB"):
        read_document(b"x" * (MAX_BYTES + 1), "f")


@pytest.mark.parametrize("parse", [parse_json, parse_yaml])
def test_nesting_is_limited(parse):
    assert parse("[" * 64 + "]" * 64, "f")
    for depth in (65, 5000):
        with pytest.raises(BadInput, match="limit of 64 levels"):
            parse("[" * depth + "]" * depth, "f")


@pytest.mark.parametrize("text", ['{"a": 1,}', "NaN", "1e999", "9" * 5000, ""])
def test_broken_json_names_its_source(text):
    with pytest.raises(BadInput, match=r"plan\.json is not valid JSON"):
        parse_json(text, "plan.json")


def test_half_an_emoji_is_replaced_and_a_whole_one_kept():
    assert parse_json('["\\ud83d", "\\ud83d\\ude00"]', "f") == ["\ufffd", "😀"]


def test_yaml_aliases_work_up_to_a_limit():
    assert parse_yaml("a: &a {x: 1}\nb: {<<: *a, y: 2}", "f")["b"] == {"x": 1, "y": 2}
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
    with pytest.raises(BadInput, match="limit of 20000 values"):
        parse_yaml(bomb, "f")
    with pytest.raises(BadInput, match="limit of 64 levels"):
        parse_yaml("&a [*a]", "f")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2", "'a' twice"),
        ("a: [1", "line 1"),
        ("a: 1\n---\nb: 2", "several"),
        ("a: \0", "not valid"),
    ],
)
def test_bad_yaml_names_the_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_yaml(text, "f")


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        *(
            (names.sprint_id, v)
            for v in ("../x", "a/b", "-x", "a..b", "", "a b", "x.lock", "x\n", "x" * 151)
        ),
        *(
            (names.branch, v)
            for v in ("--upload-pack=x", "-b", "a..b", "a b", "HEAD", "a^", "a/", "@{u}")
        ),
        *(
            (names.repository_path, v)
            for v in ("../x", "/etc/x", "a/../../x", "..\\x", ".git/config", "C:/x", "")
        ),
    ],
)
def test_unsafe_names_are_refused(rule, value):
    with pytest.raises(BadInput):
        rule(value)


def test_ordinary_names_are_accepted():
    assert names.sprint_id("M-Größe_1.2") == "M-Größe_1.2"
    assert names.branch("refs/heads/feature/é-1") == "feature/é-1"
    assert names.repository_path(".\\my docs\\é.md") == "my docs/é.md"


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("7d", 604800), ("50ms", 0.05), (2, 2)]
)
def test_durations(text, seconds):
    assert times.duration(text) == seconds


def test_control_characters_are_dropped():
    assert printable("a\x1b[2Jb\x07\r\n\tc\x1b]0;x") == "ab\n\tc]0;x"
