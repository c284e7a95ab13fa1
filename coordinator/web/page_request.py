"""The request that a page's handler receives, and the parsing of its form."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import ClientDisconnect, Request

from coordinator.domain.access import Caller
from coordinator.domain.documents import check_size
from coordinator.domain.errors import BadInput
from coordinator.service.context import Context
from coordinator.service.sign_in import Session

Form = ImmutableMultiDict[str, str]

_MAX_FIELDS = 1000


@dataclass(frozen=True)
class PageRequest:
    """A request from a person who is signed in, with its session and its form."""

    ctx: Context
    request: Request
    session: Session
    form: Form

    @property
    def caller(self) -> Caller:
        return self.session.caller

    @property
    def sprint_id(self) -> str:
        return str(self.request.path_params["sprint_id"])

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
