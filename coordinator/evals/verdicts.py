"""Reads `SUCCESS` or `FAIL` from an agent's answer. An ambiguous answer has no verdict."""

import re

from coordinator.domain.documents import printable
from coordinator.evals.eval_file import without_fences
from coordinator.evals.results import Attempt

# `>`, `+` and quotation marks are not allowed before the word: a quoted verdict does not count.
_LEAD = r"[ \t#*_`\[✅❌✓✗-]*(?:(?i:(?:final |eval )?(?:verdict|result|outcome|status))[\W_]+?)?"
_VERDICT = re.compile(rf"{_LEAD}(?P<word>SUCCESS|FAIL(?:ED|URE)?)(?![^\W_])[ \t*_`\]]*(?P<rest>.*)")
_BOTH = re.compile(r"\s*(or\b|[/|])\W*(SUCCESS|FAIL)\b")
# This is never a verdict itself, but it cancels a SUCCESS elsewhere.
_DOUBT = re.compile(r"^\W*(?i:fail(ed|ure)?)\W*:|:\W*FAIL(ED|URE)?\W*$", re.MULTILINE)
# An item of a list is about one step, and what is indented is quoted.
_PARTIAL = re.compile(r"( {4}|\t|\s*[-*] )")
# "SUCCESS criteria were not met" and "SUCCESS: no" say something else.
_AFFIRMS = re.compile(r"$|because\b|[:.,;!(✅✓\u2013\u2014-](?!\W*(no|false)\W*$)", re.IGNORECASE)
_ONE_FENCE = re.compile(r"```\w*\n((?:(?!```).)*)\n```", re.DOTALL)


def read_verdict(answer: str, prompt: str) -> Attempt:
    """Return the verdict in `answer`. Text that only repeats `prompt` is ignored."""
    text = printable(answer).replace(prompt.strip(), "").strip()
    if whole := _ONE_FENCE.fullmatch(text):
        text = whole[1]
    prompt_lines = {line.strip() for line in prompt.split("\n")}
    lines = re.sub(r"(?ms)^[ \t]*(```|~~~).*", "", without_fences(text)).split("\n")
    words = [
        found["word"]
        for line in lines
        if (found := _VERDICT.fullmatch(line.strip()))
        and not _BOTH.match(found["rest"])
        and not (found["rest"] and line.strip() in prompt_lines)
        and (
            found["word"] != "SUCCESS"
            or (_AFFIRMS.match(found["rest"]) and not _PARTIAL.match(line))
        )
    ]
    if words[-1:] == ["SUCCESS"] and any(
        _DOUBT.search(s) for s in lines if s.strip() not in prompt_lines
    ):
        words.insert(0, "FAIL")
    if words and words[-1] != "SUCCESS":
        return Attempt("fail", text)
    if set(words) == {"SUCCESS"}:
        return Attempt("pass", text)
    problem = "says both FAIL and SUCCESS" if words else "has no line with SUCCESS or FAIL"
    return Attempt("no_verdict", f"{text}\nThe answer {problem}.".strip())
