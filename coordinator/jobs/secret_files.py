"""Recognises new files that contain a secret, by their name and content."""

import re

from coordinator.runners.masking import Secrets

ENCRYPTED = b"\0GITCRYPT\0"

_TEST_DATA = re.compile(r"(^|/)(_*fixtures?_*|test_?-?data|_*snapshots_*)/", re.IGNORECASE)
_TEST = re.compile(r"(^|/)(_*tests?_*|spec|e2e)/|(^|/)test_[^/]*$|[_.](test|spec)\.\w+$", re.I)
_PERSONAL = re.compile(
    r"(^|/)(\.env|\.env(\.[\w-]+)?\.local|[._]netrc|\.git-credentials|\.pgpass|\.aws/credentials"
    r"|\.credentials\.json|\.codex/auth\.json)$"
)
_KEY_STORE = re.compile(r"\.(p12|pfx|jks|keystore|ppk|kdbx)$", re.IGNORECASE)
# Projects commit these on purpose too, so their content decides.
_SETTINGS = re.compile(
    r"(^|/)(\.env[.-][^/]+|[^/]+\.env|\.envrc|\.npmrc|\.pypirc|\.dev\.vars|[^/]+\.tfvars"
    r"|\.?(secrets?|credentials?)\.(json|ya?ml|toml|ini|txt))$"
)
_TEMPLATE = re.compile(r"(^|[/._-])(example|sample|template|tmpl|dist|defaults?|test|ci)\b", re.I)
_ASSIGNED = re.compile(
    r"""(?:key|token|secret|passw(?:or)?d|_auth)\w{0,40}["']?[ \t]*[:=][ \t]*["']?([^\s"']{6,})""",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"^[$<{]|change.?me|example|your|xxx|dummy|fake|test|placeholder", re.I)
# The header alone appears in any code that reads keys, so a key's first line must follow it.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----"
    r"""(?:[\s"',+]|\\[rn]|[\w-]{1,20}: [^\n]{1,100}\n){1,40}[A-Za-z0-9+/]{40}"""
)


def is_secret(path: str, content: bytes) -> bool:
    """Return whether the file has a secret. Fixtures, templates and encrypted files do not."""
    if content.startswith(ENCRYPTED) or _TEST_DATA.search(path):
        return False
    text = content.decode("utf-8", "replace")
    personal = bool(_PERSONAL.search(path))
    settings = personal or bool(_SETTINGS.search(path))
    if settings and Secrets().mask_keys(text) != text:
        return True
    if _TEST.search(path):
        return False
    if personal or _KEY_STORE.search(path) or _PRIVATE_KEY.search(text):
        return True
    if not settings or _TEMPLATE.search(path):
        return False
    return any(not _PLACEHOLDER.search(value) for value in _ASSIGNED.findall(text))
