"""Writes report files from the database. Writing is repeated after a crash, which is safe."""

import hashlib
import logging
import threading
from pathlib import Path

from coordinator.config.paths import write_atomically
from coordinator.domain.documents import dump_json
from coordinator.domain.names import report_name
from coordinator.service.context import Context
from coordinator.store import reports, sprints

logger = logging.getLogger(__name__)

_writing = threading.Lock()


def write_pending(ctx: Context) -> None:
    """Write the file of each stored report that has none yet."""
    if not ctx.writes_reports:
        return
    with _writing:
        with ctx.db.read() as tx:
            pending = [
                (report, sprints.get(tx, report["sprint_id"]).sprint.route)
                for report in reports.unwritten(tx)
            ]
        for report, route in pending:
            key = (report["sprint_id"], report["evaluation_round"])
            path = ctx.reports_folder(route) / report_name(*key)
            try:
                _write(path, dump_json(report, indent=2) + "\n")
            except OSError as error:
                logger.warning("Cannot write %s, and will try again: %s", path, error.strerror)
                continue
            with ctx.db.write() as tx:
                reports.mark_written(tx, *key)


def _write(path: Path, text: str) -> None:
    """Write a report. A different file under the same name is renamed, and not overwritten."""
    if path.is_file() and (theirs := path.read_bytes()) != text.encode():
        path.rename(path.with_stem(f"{path.stem}_earlier-{hashlib.sha256(theirs).hexdigest()[:8]}"))
    write_atomically(path, text)
