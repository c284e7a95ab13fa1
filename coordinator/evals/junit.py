"""Writes eval results as JUnit XML, with a test case for each eval."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from coordinator.domain.documents import printable, shorten
from coordinator.evals.results import SCRIPTED, EvalResult

_ELEMENTS = {
    "fail": "failure",
    "no_verdict": "failure",
    "could_not_run": "error",
    "skipped": "skipped",
}
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))


def junit_xml(results: Sequence[EvalResult]) -> str:
    kinds = [_ELEMENTS.get(result.status) for result in results]
    counts = {
        "tests": str(len(results)),
        "failures": str(kinds.count("failure")),
        "errors": str(kinds.count("error")),
        "skipped": str(kinds.count("skipped")),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", {"name": "evals", **counts})
    for result, kind in zip(results, kinds, strict=True):
        name = f"{result.title} [scripted]" if result.scripted else result.title
        path = _text(result.path)
        attributes = {"classname": path, "name": _text(name), "file": path}
        case = ElementTree.SubElement(suite, "testcase", attributes, time=f"{result.seconds:.3f}")
        attempt = result.representative
        if kind:
            message = _text(shorten(result.tally or attempt.reason, 300))
            ElementTree.SubElement(case, kind, message=message).text = _text(attempt.reason)
        output = (SCRIPTED if result.scripted else "", result.tally, attempt.transcript)
        ElementTree.SubElement(case, "system-out").text = _text("\n".join(filter(None, output)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
