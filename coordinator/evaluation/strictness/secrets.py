"""Finds keys, tokens and passwords in text, and tells them from made-up ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.file_names import is_named_as_generated

# Formats that only an issuer's secret has.
_ISSUED = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|[\s\"'+,])*"
    r"(?P<value>[A-Za-z0-9+/]{40,})",
    "an AWS access key": r"(?:AKIA|ASIA)(?P<value>[A-Z0-9]{16})\b",
    "a GitHub token": r"(?:gh[pousr]|github_pat)_(?P<value>\w{30,})",
    "a GitLab token": r"glpat-(?P<value>[\w-]{20,})",
    "a Slack token": r"xox[abprs]-(?P<value>[\w-]{20,})",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/(?P<value>\w{20,})",
    "a Stripe key": r"(?:[sr]k_live|whsec)_(?P<value>\w{16,})",
    "a model provider's key": r"(?:sk-(?:ant-\w+-|proj-)?|hf_)(?P<value>[\w-]{32,})",
    "a package registry's token": r"(?:npm_|pypi-AgE)(?P<value>[\w-]{36,})",
    "a SendGrid key": r"SG\.(?P<value>[\w-]{20,}\.[\w-]{30,})",
    "a Google client secret": r"GOCSPX-(?P<value>[\w-]{24,})",
    "a token of this coordinator": r"alc_(?P<value>[\w-]{40,})",
}
# Formats that public values and hashes have too.
_POSSIBLE = {
    "a Google API key": r"AIza(?P<value>[\w-]{35})",
    "a signed web token": r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.(?P<value>[\w-]{20,})",
    "a password in a URL": r"\w{2,20}://[^\s/:@]{1,80}:(?P<value>[^\s/@${}<>]{8,200})@"
    r"(?!localhost|127\.|[\w.-]*example\b)[\w-]+\.",
    "a key in place of a variable that is not set": r"(?:KEY|TOKEN|SECRET|PASSWORD)\b[\"')\]]*"
    r"""(?: (?:\|\||\?\?|or)|,) ["'](?P<value>[\w+/=-]{20,200})["']""",
    "a password or key": r"(?i:[\w-]{0,40}(?:secret|passw(?:or)?d|token"
    r"|(?:api|access|private)_?key)"
    r"""(?:_?key)?)["']?(?:: \w+)? ?(?::=|[=:]) ?(?:["']|(?<==)|(?<=: )(?=\S+$))"""
    r"""(?P<value>[\w+/=!@#%^&*~-]{12,200})(?:["']|$)""",
}
_PATTERNS = {
    kind: re.compile(rf"(?<![A-Za-z0-9]){pattern}", re.ASCII | re.MULTILINE)
    for kind, pattern in (_ISSUED | _POSSIBLE).items()
}
_MADE_UP = re.compile(
    r"(?i)example|sample|dummy|fake|placeholder|changeme|your|redacted|test|secret|passw|x{4}|0{6}"
    r"|123456|abcdef|deadbeef"
)
_SHOWN_AS_AN_EXAMPLE = re.compile(r"(?i)(^|[/._-])(examples?|samples?|template|demo|mocks?)[/._-]?")
_READS_A_SECRET = re.compile(r"(?i:env(iron)?)\W+(get\W+)?[A-Z_]*(KEY|TOKEN|SECRET|PASSWORD)\b")
_LONG = 24
_LOCK_FILE = re.compile(r"(\.lock|lock\.(json|yaml)|go\.sum)$")
_LEAST_DIFFERENT_CHARACTERS, _LEAST_SHARE_OF_SWITCHES = 9, 0.25


@dataclass(frozen=True)
class FoundSecret:
    """Something in a file that looks like a secret."""

    kind: str
    line: int
    value: str = field(repr=False)
    # It has an issuer's format or stands in for a variable, and lies outside tests and examples.
    is_plain: bool


def find_secrets(path: str, text: str) -> Iterator[FoundSecret]:
    """Yield at most one secret for each line. Obvious dummies are left out."""
    is_fixture = file_kinds.is_test(path) or bool(_SHOWN_AS_AN_EXAMPLE.search(path))
    is_foreign = is_named_as_generated(path) or bool(_LOCK_FILE.search(path))
    seen = set()
    for kind, pattern in _PATTERNS.items():
        if kind in _POSSIBLE and (is_fixture or is_foreign):
            continue
        for match in pattern.finditer(text):
            if not _looks_random(match["value"], is_key_file=match[0].startswith("-----")):
                continue
            if (line := text.count("\n", 0, match.start()) + 1) not in seen:
                seen.add(line)
                # A long random value beside the code that reads the real one is its default.
                is_default = len(match["value"]) >= _LONG and _READS_A_SECRET.search(text)
                is_plain = (kind in _ISSUED or bool(is_default)) and not (is_fixture or is_foreign)
                yield FoundSecret(kind, line, match["value"], is_plain)


def _looks_random(value: str, *, is_key_file: bool) -> bool:
    """Return whether digits, capitals and small letters alternate more often than in words."""
    if _MADE_UP.search(value) or len(set(value)) < _LEAST_DIFFERENT_CHARACTERS:
        return False
    classes = [(c.isdigit(), c.isupper()) for c in value if c.isalnum()]
    switches = sum(one != other for one, other in pairwise(classes))
    has_digit = any(is_digit for is_digit, _ in classes)
    # A key file starts with a header that is not random, and an AWS key may have no digit.
    is_exempt = is_key_file or (value.isupper() and value.isalnum())
    return is_exempt or (switches >= _LEAST_SHARE_OF_SWITCHES * len(value) * (2 - has_digit))
