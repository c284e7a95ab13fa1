"""Renders templates into responses."""

import hashlib
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from coordinator.domain.rubric import POINTS
from coordinator.domain.times import timestamp
from coordinator.web import assets, characters, filters, guard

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
        *(characters.marked, characters.uncoloured, timestamp),
    )
    templates.filters.update({function.__name__: function for function in functions})
    templates.globals.update(asset=assets.url, POINTS=POINTS)
    return templates


def render(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    session = getattr(request.state, "session", None)
    page = _templates().get_template(template).render(session=session, **values).encode()
    tag = f'"{hashlib.sha256(page).hexdigest()[:32]}"'
    headers = {**guard.HEADERS, "Cache-Control": "no-store", "ETag": tag}
    if status == 200 and request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return HTMLResponse(page, status, headers)
