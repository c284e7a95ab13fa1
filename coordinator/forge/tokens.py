"""Where an adapter gets its token, which may expire."""

import re
from dataclasses import dataclass
from typing import Protocol

from coordinator.domain.errors import CouldNotRun


class TokenSource(Protocol):
    """Gives a forge's token. It is safe to share between threads."""

    def current(self) -> str:
        """Return the token to use now."""

    def renew(self, refused: str) -> bool:
        """Replace a token that the forge has refused. Return whether there is another now."""


@dataclass(frozen=True, repr=False)
class FixedToken:
    """A token that cannot be renewed."""

    token: str

    def current(self) -> str:
        return self.token

    def renew(self, refused: str) -> bool:
        return False


def valid_token(token: str) -> str:
    """Return `token` without the space around it. Raises if it cannot be sent in a header."""
    # An HTTP library that refuses a header quotes it in its error.
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise CouldNotRun(
            "The forge's token is empty, or holds a space or a character that no token has.",
            permanent=True,
        )
    return token.strip()
