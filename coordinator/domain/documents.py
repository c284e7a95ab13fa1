"""Reads text and JSON in the forms that people save them in, within stated limits."""

import json
import re
from typing import Any, NoReturn

from coordinator.domain.errors import BadInput, TooLarge

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 64

# Tried in this order after the encoding that a byte-order mark names. The last reads any bytes.
_ENCODINGS = ("utf-8", "windows-1252", "iso-8859-1")
# An empty file, as each editor saves it. `UnicodeDammit` misreads these, or logs a warning.
_EMPTY_FILES = (b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"\xff\xfe\0\0", b"\0\0\xfe\xff")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _text_and_encoding(data: bytes) -> tuple[str, str]:
    # Importing it takes longer than the whole of `ailang messages send`.
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    return str(decoded.unicode_markup).lstrip("\ufeff"), str(decoded.original_encoding)


def decode(data: bytes) -> str:
    """Return the text of a file without its byte-order mark. Line ends are left as they are."""
    return "" if data in _EMPTY_FILES else _text_and_encoding(data)[0]


def encode_like(original: bytes, text: str) -> bytes:
    """Return `text` with the encoding and the byte-order mark of `original`, or else as UTF-8."""
    if original in _EMPTY_FILES:
        return text.encode()
    old_text, encoding = _text_and_encoding(original)
    mark = original[: len(original) - len(old_text.encode(encoding))]
    return mark + text.encode(encoding, "replace")


def read_document(data: bytes, source: str) -> str:
    """Return the text of a sprint file, design doc or configuration, with LF line ends."""
    check_size(len(data), source)
    return re.sub(r"\r\n?", "\n", decode(data))


def check_size(size: int, source: str) -> None:
    """Raise `TooLarge` if `size` is over `MAX_BYTES`. `source` names the input in the error."""
    if size > MAX_BYTES:
        raise TooLarge(
            f"{source} is over the limit of 1 MiB ({MAX_BYTES} bytes). "
            "Shorten it, or keep the long part in a file and name its path."
        )


def too_deep(source: str) -> BadInput:
    """Return the error for a document that is nested deeper than `MAX_DEPTH`."""
    return BadInput(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")


class BrokenJSON(BadInput):
    """The text is not valid JSON."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")


def _finite(digits: str) -> float:
    return _refuse(digits) if abs(float(digits)) == float("inf") else float(digits)


# `json.loads` and `json.dumps` build a new one of these for each call that has options.
_DECODER = json.JSONDecoder(parse_constant=_refuse, parse_float=_finite)
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def parse_json(text: str, source: str) -> Any:
    """Parse JSON, refusing numbers that are not finite and nesting that is too deep."""
    try:
        value = _DECODER.decode(text.lstrip("\ufeff"))
    except RecursionError:
        raise too_deep(source) from None
    except json.JSONDecodeError as error:
        raise BrokenJSON(
            f"{source} is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})."
        ) from None
    except ValueError as error:
        raise BrokenJSON(f"{source} is not valid JSON: {error}.") from None
    if text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(value, source)
    if _ESCAPED_SURROGATE.search(text):
        # Half of an emoji, as JavaScript leaves when it cuts a string, cannot be stored.
        return json.loads(_SURROGATE.sub("\ufffd", dump_json(value)))
    return value


def parse_object(text: str, source: str) -> dict[str, Any]:
    """Parse JSON that must be an object."""
    value = parse_json(text, source)
    if not isinstance(value, dict):
        raise BadInput(f"{source} must hold one JSON object, in braces.")
    return value


def _check_depth(value: object, source: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    raise too_deep(source)


def dump_json(value: object, indent: int | None = None) -> str:
    """Return `value` as JSON, with non-ASCII characters left as they are."""
    if indent is None:
        return _ENCODER.encode(value)
    return json.dumps(value, ensure_ascii=False, indent=indent)


def first_text(fields: dict[str, Any], *keys: str) -> str | None:
    """Return the first of `keys` that holds text or a number. A list of strings is joined."""
    for key in keys:
        value = fields.get(key)
        if isinstance(value, list):
            value = "\n".join(item for item in value if isinstance(item, str))
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            text = str(value).strip()
            if text:
                return text
    return None


def printable(text: str) -> str:
    """Return `text` without the escape sequences and characters that control a terminal."""
    return _CONTROL.sub("", text)


def shorten(text: str, limit: int) -> str:
    """Return `text` on one line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
