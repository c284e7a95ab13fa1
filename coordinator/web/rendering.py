"""Renders templates into responses."""

import hashlib
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from coordinator.domain import evidence_summary
from coordinator.domain.plan import STATE_WORDS
from coordinator.domain.rubric import POINTS
from coordinator.domain.search_text import repository_of
from coordinator.domain.times import timestamp
from coordinator.domain.urls import without_credentials
from coordinator.web import assets, characters, diff_links, filters, guard, typed_text
from coordinator.web.page_request import Form

if TYPE_CHECKING:
    from jinja2 import Environment


def _finalize(value: object) -> object:
    """Reveal invisible characters in every value, so that no template can forget to."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return characters.revealed(str(value)) if plain else value


@cache
def _templates() -> "Environment":
    # Every command builds the application, and few render a page.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    functions = (
        *(filters.label, filters.count, filters.dollars, filters.cost, filters.sprint_url),
        *(filters.weekday, filters.moment, filters.prose, filters.clipped, filters.indented),
        *(diff_links.place_url, diff_links.diff_url, diff_links.part_url, diff_links.round_url),
        *(filters.plan_url, filters.short_name, repository_of, typed_text.digest),
        *(characters.marked, characters.uncoloured, timestamp, without_credentials),
        typed_text.edited,
    )
    templates.filters.update({function.__name__: function for function in functions})
    templates.globals.update(asset=assets.url, POINTS=POINTS)
    templates.globals.update(words=evidence_summary, PLAN_WORDS=STATE_WORDS)
    return templates


def render(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    session = getattr(request.state, "session", None)
    submitted = getattr(request.state, "form", Form())
    values |= {"submitted": submitted, "unsent": typed_text.unsent(submitted)}
    values["request_path"] = request.scope["path"]
    page = _templates().get_template(template).render(session=session, **values).encode()
    tag = f'"{hashlib.sha256(page).hexdigest()[:32]}"'
    headers = {**guard.HEADERS, "Cache-Control": "no-store", "ETag": tag}
    if status == 200 and request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return HTMLResponse(page, status, headers)
