"""Finds and removes the credentials in URLs."""

import re

# The user and password of a URL, or a token in their place.
URL_LOGIN = re.compile(r"(?<=://)([^\s/]+)@")
_HTTP_LOGIN = re.compile(rf"(https?://){URL_LOGIN.pattern}")


def without_credentials(text: str) -> str:
    """Remove the login from each HTTP URL in `text`.

    Other URLs keep theirs, because `ssh://git@host` needs its user, which is no secret.
    """
    return _HTTP_LOGIN.sub(r"\1", text)
