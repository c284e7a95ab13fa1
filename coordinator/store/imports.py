"""The ids of the messages and issues that were imported as mail, also if that was since deleted."""

import uuid

from sqlalchemy import insert, or_, select

from coordinator.domain.messages import Draft, Status
from coordinator.domain.sprint import ForgeAddress
from coordinator.store.ailang_mail import AilangMessage
from coordinator.store.database import Transaction
from coordinator.store.tables import imports, messages

# A row that is no message's id. Mail that is newer than this row's time may start work.
FOLLOWING = "following"


def known(tx: Transaction) -> dict[str, float]:
    """Return the time of import for each id."""
    return dict(tx.db.execute(select(imports.c.id, imports.c.at)).all())


def add_id(tx: Transaction, id_: str) -> bool:
    """Record an id as imported. Return False if it already was."""
    if tx.db.scalar(select(imports.c.at).where(imports.c.id == id_)) is not None:
        return False
    tx.db.execute(insert(imports), {"id": id_, "at": tx.now})
    return True


def known_issues(tx: Transaction, forge: ForgeAddress) -> set[int]:
    """Return the numbers of a forge's issues that have been imported."""
    prefix = _issue_prefix(forge)
    ids = tx.db.scalars(
        select(imports.c.id).where(imports.c.id.startswith(prefix, autoescape=True))
    )
    return {int(id_.rpartition("#")[2]) for id_ in ids}


def add_issue(tx: Transaction, forge: ForgeAddress, number: int) -> bool:
    """Record an issue as imported. Return False if it already was."""
    return add_id(tx, f"{_issue_prefix(forge)}{number}")


def _issue_prefix(forge: ForgeAddress) -> str:
    return f"issue {forge.key.casefold()} #"


def add_message(tx: Transaction, mail: AilangMessage, draft: Draft, status: Status) -> None:
    """Store a message with its own ids and times, so that people's references still find it."""
    m, ids = messages.c, {"id": mail.id.lower(), "message_id": mail.message_id.lower()}
    clash = select(m.seq).where(or_(m.id == ids["id"], m.message_id == ids["message_id"]))
    if tx.db.scalar(clash.limit(1)) is not None:
        ids = {"id": str(uuid.uuid4()), "message_id": ""}
    if not ids["message_id"].startswith("msg_"):
        ids["message_id"] = f"msg_imported_{uuid.uuid4().hex[:16]}"
    times = {"created_at": mail.created_at or tx.now, "read_at": mail.read_at}
    row = {**draft.model_dump(), **ids, **times, "status": status, "deliveries": 0}
    tx.db.execute(insert(messages), row)
