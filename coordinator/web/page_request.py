"""The request that a page's handler receives, and the parsing of its form."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import ClientDisconnect, Request

from coordinator.domain.access import Caller
from coordinator.domain.documents import check_size
from coordinator.domain.errors import BadInput
from coordinator.queue import job_table
from coordinator.service.context import Context
from coordinator.service.sign_in import Session

Form = ImmutableMultiDict[str, str]

_MAX_FIELDS = 2000
_OVERDUE_SECONDS = 60


@dataclass(frozen=True)
class PageRequest:
    """A request from a person who is signed in, with its session and its form."""

    ctx: Context
    request: Request
    session: Session
    form: Form
    # How many jobs the daemon that serves the pages runs at a time.
    job_slots: int

    @property
    def caller(self) -> Caller:
        return self.session.caller

    @property
    def sprint_id(self) -> str:
        return str(self.request.path_params["sprint_id"])

    @property
    def nothing_works(self) -> bool:
        """Whether sprints and plans would wait for a worker that does not exist."""
        if self.job_slots or not self.ctx.settings.workspaces:
            return False
        with self.ctx.db.read() as tx:
            jobs = job_table.counts(tx)
        # Workers in other processes show only by taking jobs. A shared database usually has some.
        is_overdue = jobs.oldest_due_seconds > _OVERDUE_SECONDS
        return not jobs.running and (is_overdue or not self.ctx.db.shared)

    def number(self, name: str, default: int | None = None) -> int:
        """Return a whole number from the form of a POST, or else from the query."""
        fields = self.form if self.request.method == "POST" else self.request.query_params
        text = fields.get(name, str(default))
        if not re.fullmatch("[0-9]{1,8}", text):
            raise BadInput(f"`{name}` must be a whole number.")
        return int(text)


async def read_form(request: Request) -> Form:
    if request.method != "POST":
        return Form()
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            check_size(len(body), "The form")
        return Form(parse_qsl(body.decode(), max_num_fields=_MAX_FIELDS))
    except (ValueError, ClientDisconnect):
        raise BadInput("The form cannot be read.") from None
