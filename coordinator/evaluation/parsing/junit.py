"""Reads JUnit XML as a stream, so that what the tests printed into it costs no memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError, XMLParser

from coordinator.evaluation.parsing.results import Status

_LONGEST_TRACE = 200_000


@dataclass
class JUnitCase:
    """One `<testcase>`, with the name of its `<testsuite>`."""

    suite: str
    classname: str
    name: str
    file: str
    status: Status = "passed"
    # The `message` attribute and the text of its first `<failure>` or `<error>`.
    message: str = ""
    trace: str = ""


class _CaseCollector:
    """The target of an `XMLParser`."""

    def __init__(self) -> None:
        self.cases: list[JUnitCase] = []
        self._suite = ""
        self._open_tags: list[str] = []
        self._in_trace = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        case = self.cases[-1] if self._open_tags[-1:] == ["testcase"] else None
        self._open_tags.append(tag)
        if tag == "testsuite":
            self._suite = attributes.get("name", "")
        elif tag == "testcase":
            given = (attributes.get(key, "") for key in ("classname", "name", "file"))
            self.cases.append(JUnitCase(self._suite, next(given), next(given), next(given)))
        elif case and case.status != "failed" and tag in ("failure", "error"):
            case.status, case.message = "failed", attributes.get("message", "")[:_LONGEST_TRACE]
            self._in_trace = True
        elif case and case.status == "passed" and tag == "skipped":
            case.status = "skipped"

    def data(self, text: str) -> None:
        if self._in_trace and len(self.cases[-1].trace) < _LONGEST_TRACE:
            self.cases[-1].trace += text

    def end(self, _tag: str) -> None:
        self._open_tags.pop()
        self._in_trace = False


def read_junit_text(text: str) -> list[JUnitCase]:
    """Return the cases of any number of documents that follow one another."""
    return [case for document in re.split(r"<\?xml[^>]*\?>", text) for case in _read([document])]


def read_junit_file(file: Path) -> list[JUnitCase]:
    with file.open(encoding="utf-8", errors="replace") as source:
        return _read(iter(lambda: source.read(1 << 20), ""))


def _read(parts: Iterable[str]) -> list[JUnitCase]:
    """Return the cases of one document, or none if it is not well-formed XML."""
    collector = _CaseCollector()
    parser = XMLParser(target=collector)
    try:
        for number, part in enumerate(parts):
            parser.feed(part if number else part.lstrip("\ufeff \r\n"))
        parser.close()
    except ParseError:
        return []
    return collector.cases
