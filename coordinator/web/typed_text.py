"""Reads what a person has typed into a form, to send it or to give it back."""

import hashlib

from coordinator.web.line_comments import typed_comments
from coordinator.web.page_request import Form

_LABELS = {"request": "Your request", "feedback": "Your text", "allow_typed": "The tests to allow"}
# A text area that comes filled has a hidden field of this name, with the digest of that text.
_ORIGINAL = "original:"


def plain(text: str) -> str:
    """Return `text` with the line ends that it had before a browser sent it."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def digest(text: str) -> str:
    """Return what tells whether a text area was edited."""
    return hashlib.sha256(plain(text).encode(errors="replace")).hexdigest()[:16]


def edited(form: Form, kind: str) -> dict[str, str]:
    """Return the edited text areas that are named `kind:PATH`, by path. One may be empty."""
    prefix = f"{_ORIGINAL}{kind}:"
    paths = (name.removeprefix(prefix) for name in form if name.startswith(prefix))
    texts = {path: plain(form.get(f"{kind}:{path}", "")) for path in paths}
    return {path: text for path, text in texts.items() if digest(text) != form[prefix + path]}


def unsent(form: Form) -> dict[str, tuple[str, str]]:
    """Return a label and the text for each field that a person has typed in, by its name."""
    found = {name: (label, plain(form.get(name, ""))) for name, label in _LABELS.items()}
    for kind, label in (("test", "Your correction of"), ("variant", "Your variant of")):
        for path, text in edited(form, kind).items():
            found[f"{kind}:{path}"] = (f"{label} {path}", text)
    for number, each in enumerate(typed_comments(form)):
        found[f"comment-{number}"] = (f"Your comment on {each.file}:{each.line}", plain(each.text))
    return {name: (label, text) for name, (label, text) in found.items() if text.strip()}
