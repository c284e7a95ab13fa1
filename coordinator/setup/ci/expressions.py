"""Evaluates GitHub Actions' `${{ }}` expressions, as far as that is possible without a run."""

import json
import re
from collections.abc import Mapping
from typing import Any

UNKNOWN: Any = object()
_EMBEDDED = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'(?:[^']|'')*'|[=!<>]=|&&|\|\||[\w.*-]+|\S")


def as_text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def interpolate(value: object, context: Mapping[str, Any]) -> str:
    """Return `value` as text, with each known expression replaced by its result."""

    def result(match: re.Match[str]) -> str:
        found = evaluate(match[1], context)
        return match[0] if found is UNKNOWN or isinstance(found, dict | list) else as_text(found)

    return _EMBEDDED.sub(result, as_text(value))


def is_true(condition: object, context: Mapping[str, Any]) -> bool | None:
    """Return whether an `if` condition is true, or None if only a run could tell."""
    found = evaluate(_EMBEDDED.sub(r"(\1)", as_text(condition)), context)
    return None if found is UNKNOWN else bool(found)


def evaluate(expression: str, context: Mapping[str, Any]) -> Any:
    parser = _ExpressionParser(_TOKEN.findall(expression), context)
    try:
        value = parser.parse_or()
    except (IndexError, ValueError, RecursionError):
        return UNKNOWN
    return UNKNOWN if parser.tokens else value


class _ExpressionParser:
    """Evaluates an expression's tokens by recursive descent."""

    def __init__(self, tokens: list[str], context: Mapping[str, Any]) -> None:
        self.tokens = tokens
        self._context = context

    def _take(self, *wanted: str) -> str | None:
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else None

    def parse_or(self) -> Any:
        value = self._parse_and()
        while self._take("||"):
            other = self._parse_and()
            value = value or other
        return value

    def _parse_and(self) -> Any:
        value = self._parse_comparison()
        while self._take("&&"):
            other = self._parse_comparison()
            value = UNKNOWN if value is UNKNOWN and other else value and other
        return value

    def _parse_comparison(self) -> Any:
        left = self._parse_operand()
        if not (operator := self._take("==", "!=", "<", ">", "<=", ">=")):
            return left
        right = self._parse_operand()
        if left is UNKNOWN or right is UNKNOWN:
            return UNKNOWN
        if operator in ("==", "!="):
            return (as_text(left).lower() == as_text(right).lower()) == (operator == "==")
        a, b = float(as_text(left)), float(as_text(right))
        return {"<": a < b, ">": a > b, "<=": a <= b, ">=": a >= b}[operator]

    def _parse_operand(self) -> Any:
        token = self.tokens.pop(0)
        if token == "!":
            value = self._parse_operand()
            return value if value is UNKNOWN else not value
        if token == "(":
            value = self.parse_or()
            self._take(")")
            return value
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if re.fullmatch(r"true|false|null|-?\d+(\.\d+)?", token):
            return json.loads(token)
        if self._take("("):
            arguments = []
            while not self._take(")"):
                arguments.append(self.parse_or())
                self._take(",")
            return _call(token.lower(), arguments)
        path = token.split(".")
        while self._take("["):
            path.append(as_text(self.parse_or()))
            self._take("]")
        return self._lookup(path)

    def _lookup(self, path: list[str]) -> Any:
        value: Any = self._context
        for key in path:
            if not isinstance(value, Mapping) or key not in value:
                # The matrix and the inputs are fully known, so a key that they lack is empty.
                complete = path[0] in ("matrix", "inputs") and path[0] in self._context
                return None if complete and value is not UNKNOWN else UNKNOWN
            value = value[key]
        return UNKNOWN if isinstance(value, str) and "${{" in value else value


def _call(name: str, arguments: list[Any]) -> Any:
    if name in ("success", "always", "failure", "cancelled"):
        return name in ("success", "always")
    if not arguments or any(argument is UNKNOWN for argument in arguments):
        return UNKNOWN
    first, last = as_text(arguments[0]).lower(), as_text(arguments[-1]).lower()
    match name:
        case "startswith":
            return first.startswith(last)
        case "endswith":
            return first.endswith(last)
        case "contains" if isinstance(arguments[0], list):
            return last in [as_text(item).lower() for item in arguments[0]]
        case "contains":
            return last in first
        case "fromjson":
            return json.loads(as_text(arguments[0]))
        case "format":
            template = as_text(arguments[0])
            return re.sub(r"\{(\d+)\}", lambda m: as_text(arguments[int(m[1]) + 1]), template)
    return UNKNOWN
