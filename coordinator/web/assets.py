"""Serves the style sheets, the scripts and the icon. They contain no data, so need no token."""

import hashlib
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from coordinator.domain.errors import NotFound
from coordinator.web import guard

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def _files() -> dict[str, bytes]:
    folder = Path(__file__).with_name("static")
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix in _TYPES}


@cache
def url(name: str) -> str:
    """Return a file's URL. It changes with the content, so a browser may cache it forever."""
    return f"/static/{name}?v={hashlib.sha256(_files()[name]).hexdigest()[:10]}"


def serve(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _files():
        raise NotFound("There is no such file.")
    headers = {**guard.HEADERS, "Cache-Control": "max-age=31536000, immutable"}
    return Response(_files()[name], headers=headers, media_type=_TYPES[Path(name).suffix])
