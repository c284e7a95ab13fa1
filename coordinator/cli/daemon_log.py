"""The daemon's own log, on standard error."""

import json
import logging

from coordinator.domain.documents import printable
from coordinator.domain.times import timestamp
from coordinator.runners.masking import Secrets

# What a call may add to a record, with `extra`.
_FIELDS = ("sprint_id", "job", "run_id", "outcome")


class _TextFormatter(logging.Formatter):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__("%(asctime)s %(message)s", "%H:%M:%S")
        self._mask = secrets.mask

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._mask(super().format(record)))


class _JsonFormatter(_TextFormatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": timestamp(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: getattr(record, name) for name in _FIELDS if hasattr(record, name)},
            **({"exception": self.formatException(record.exc_info)} if record.exc_info else {}),
        }
        return json.dumps({key: self._mask(str(value)) for key, value in entry.items()})


def start_logging(level: int, secrets: Secrets, *, as_json: bool) -> None:
    """Send the log to standard error, as text or JSON, with secrets masked."""
    handler = logging.StreamHandler()
    handler.setFormatter((_JsonFormatter if as_json else _TextFormatter)(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("coordinator").setLevel(level)
    # These repeat, with tracebacks, what we say once of a database that is away.
    for name in ("procrastinate", "psycopg"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
