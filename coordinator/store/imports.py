"""Which of AILANG's messages have been taken over, also those that were since cleaned up."""

import uuid

from sqlalchemy import insert, or_, select

from coordinator.domain.messages import Draft, Status
from coordinator.store.ailang_mail import AilangMessage
from coordinator.store.database import Transaction
from coordinator.store.tables import imports, messages

# Not a message's id: its time says since when new mail is work.
FOLLOWING = "following"


def known(tx: Transaction) -> dict[str, float]:
    return dict(tx.db.execute(select(imports.c.id, imports.c.at)).all())


def add_id(tx: Transaction, id_: str) -> bool:
    """False if it was known."""
    if tx.db.scalar(select(imports.c.at).where(imports.c.id == id_)) is not None:
        return False
    tx.db.execute(insert(imports), {"id": id_, "at": tx.now})
    return True


def add_message(tx: Transaction, mail: AilangMessage, draft: Draft, status: Status) -> None:
    """With its own ids and times, so that what people have noted down still finds it."""
    m, ids = messages.c, {"id": mail.id.lower(), "message_id": mail.message_id.lower()}
    clash = select(m.seq).where(or_(m.id == ids["id"], m.message_id == ids["message_id"]))
    if tx.db.scalar(clash.limit(1)) is not None:
        ids = {"id": str(uuid.uuid4()), "message_id": ""}
    if not ids["message_id"].startswith("msg_"):
        ids["message_id"] = f"msg_imported_{uuid.uuid4().hex[:16]}"
    times = {"created_at": mail.created_at or tx.now, "read_at": mail.read_at}
    row = {**draft.model_dump(), **ids, **times, "status": status, "deliveries": 0}
    tx.db.execute(insert(messages), row)
