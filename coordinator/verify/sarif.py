"""Writes a verification as SARIF 2.1.0."""

import re
from typing import Any
from urllib.parse import quote

from coordinator import __version__
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.verify.answers import Entry, answers
from coordinator.verify.formats import message
from coordinator.verify.result import Verification

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def as_sarif(found: Verification) -> dict[str, Any]:
    """Return a log with one run, which has a result for each entry."""
    entries = [entry for answer in answers(found) for entry in answer.entries]
    rules = [
        {"id": rule, "shortDescription": {"text": rule.replace("_", " ").capitalize()}}
        for rule in dict.fromkeys(entry.rule for entry in entries)
    ]
    run = {
        "tool": {"driver": {"name": "ailang-coordinator", "version": __version__, "rules": rules}},
        "results": [_result(entry) for entry in entries],
        "properties": {"result": found.result, "commit": found.commit},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(entry: Entry) -> dict[str, Any]:
    # Code scanning refuses a result with no place, so one about the whole change gets the rules'.
    artifact = {"uri": quote(entry.file or RULES_FILE), "uriBaseId": "%SRCROOT%"}
    place = {"artifactLocation": artifact, "region": {"startLine": entry.line or 1}}
    # In a message, square brackets make a link, and braces a placeholder.
    text = re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", message(entry)))
    return {
        "ruleId": entry.rule,
        "level": entry.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }
