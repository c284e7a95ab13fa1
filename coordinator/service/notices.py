"""Mail to a person about something that changes no sprint's state."""

from coordinator.domain import names
from coordinator.domain.messages import Draft
from coordinator.store import inbox
from coordinator.store.database import Transaction


def notify_user(tx: Transaction, sprint_id: str | None, title: str, text: str) -> None:
    """Add a message from the coordinator to the inbox `user`."""
    notice = Draft(from_agent=names.COORDINATOR, to_inbox=names.USER, title=title, payload=text)
    inbox.add(tx, notice, sprint_id=sprint_id)
