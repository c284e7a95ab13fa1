"""Shows the characters that would otherwise hide or reorder an agent's text."""

import re
import unicodedata

from markupsafe import Markup, escape

_UNUSUAL = re.compile(r"[^\t\n -~]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
# Fillers, joiners and variation selectors: letters or marks by category, and blank on a screen.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0"
    "\U000e0100-\U000e01ef]"
)


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) in _INVISIBLE_CATEGORIES or bool(_BLANK.match(character))


def _deceives_in_code(character: str) -> bool:
    return _is_invisible(character) or unicodedata.category(character) == "Zs"


def _name(character: str) -> str:
    return f"U+{ord(character):04X}"


def revealed(text: str) -> str:
    """Return `text` with each invisible character replaced by its code point."""
    return _UNUSUAL.sub(
        lambda found: f"[{_name(found[0])}]" if _is_invisible(found[0]) else found[0],
        text.replace("\r\n", "\n"),
    )


def marked(code: str) -> Markup:
    """Return HTML that shows invisible characters in an element that no text can imitate."""

    def mark(found: re.Match[str]) -> str:
        if _deceives_in_code(found[0]):
            return f'<mark class="unseen">{_name(found[0])}</mark>'
        return found[0]

    return Markup(_UNUSUAL.sub(mark, str(escape(code))))


def hides_something(code: str) -> bool:
    return any(map(_deceives_in_code, set(_UNUSUAL.findall(code.replace("\r\n", "\n")))))


def uncoloured(log: str) -> str:
    return _COLOUR.sub("", log)
