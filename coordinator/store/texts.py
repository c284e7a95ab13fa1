"""Text columns that behave alike on both databases."""

import re

from sqlalchemy import Dialect, Text, TypeDecorator

# Unicode reserves it for a program's internal use.
_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}([{_ESCAPE}0])")


class _WithNul(TypeDecorator[str]):
    """Text with NUL escaped. PostgreSQL cannot store it, and a message must arrive as written."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace(_ESCAPE, _ESCAPE * 2).replace("\0", f"{_ESCAPE}0")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or _ESCAPE not in value:
            return value
        return _ESCAPED.sub(lambda found: found[1].replace("0", "\0"), value)


AnyText = Text().with_variant(_WithNul(), "postgresql")
# Ordered by bytes whatever the database's locale, since a prefix is looked up as a range.
Identifier = Text().with_variant(_WithNul(collation="C"), "postgresql")
