"""Imports AILANG's mail: old mail as history, and new mail as if it were sent to us."""

from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.access import ADMIN
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.messages import MAIL, TYPES, names_a_type
from coordinator.service import credentials, notices, sending
from coordinator.service.context import Context
from coordinator.service.mail import store
from coordinator.store import imports
from coordinator.store.ailang_mail import AilangMessage, read_mail
from coordinator.store.database import Transaction

_BATCH = 500


@dataclass(frozen=True)
class Imported:
    """How many messages an import copied, and how many it left."""

    imported: int
    # Sent since a daemon began to follow the file, which will act on them.
    left_for_the_daemon: int


def import_history(ctx: Context, file: Path) -> Imported:
    """Copy the mail in AILANG's database as history, which starts no work."""
    with ctx.db.read() as tx:
        known = imports.known(tx)
    found, since = read_mail(file, known), known.get(imports.FOLLOWING)
    old = [mail for mail in found if _is_old(mail, since)]
    return Imported(_import_all(ctx, old), len(found) - len(old))


def _is_old(mail: AilangMessage, following_since: float | None) -> bool:
    # AILANG's times may be whole seconds.
    return following_since is None or (mail.created_at or 0) < following_since - 1


def _import_all(ctx: Context, mails: list[AilangMessage]) -> int:
    count = 0
    for start in range(0, len(mails), _BATCH):
        with ctx.db.write() as tx:
            count += sum(_import_one(tx, mail) for mail in mails[start : start + _BATCH])
    return count


def _import_one(tx: Transaction, mail: AilangMessage) -> bool:
    if not imports.add_id(tx, mail.id):
        return False
    draft, status = mail.draft, mail.status
    if draft.message_type in TYPES or names_a_type(draft.payload):
        # No agent may claim it, and take it for work.
        draft = draft.model_copy(update={"message_type": MAIL})
        status = "archived" if status == "unread" else status
    imports.add_message(tx, mail, draft, status)
    return True


def follow(ctx: Context, file: Path) -> None:
    """Import the new mail in AILANG's database.

    The first time, all that the file holds is history. From then on, new mail is acted on.
    """
    with ctx.db.read() as tx:
        known = imports.known(tx)
    since = known.get(imports.FOLLOWING)
    found = read_mail(file, known) if file.exists() else []
    _import_all(ctx, [mail for mail in found if _is_old(mail, since)])
    if since is None:
        with ctx.db.write() as tx:
            imports.add_id(tx, imports.FOLLOWING)
    for mail in found:
        if not _is_old(mail, since):
            _send(ctx, mail)


def _send(ctx: Context, mail: AilangMessage) -> None:
    """Send an imported message with its sender's rights.

    A planner may submit, as it could through AILANG, but an executor cannot judge itself.
    """
    sender = mail.draft.from_agent
    working = any(sender in (pair.executor.id, pair.evaluator.id) for pair in ctx.settings.pairs)
    caller = credentials.act_as_agent(ctx, ADMIN, sender) if working else ADMIN
    try:
        # The key makes a second try, after a crash, change nothing.
        accepted = sending.accept(ctx, caller, mail.draft, f"ailang:{mail.id}", force=True)
        if isinstance(accepted, sending.SendRequest):
            sending.send_work(ctx, accepted)
        elif isinstance(outcome := store(ctx, [accepted])[0], Exception):
            raise outcome
    except CoordinatorError as error:
        if isinstance(error, CouldNotRun) and not error.permanent:
            raise
        # Its sender was told that it was sent, so a person is told that it was refused.
        with ctx.db.write() as tx:
            if _import_one(tx, mail):
                title = f"Mail from AILANG was refused: {shorten(mail.draft.title, 80)}"
                notices.notify_user(tx, None, title, f"{mail.message_id or mail.id}: {error}")
    else:
        with ctx.db.write() as tx:
            imports.add_id(tx, mail.id)
