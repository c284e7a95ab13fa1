"""Runs the API in the command's own process, for when no daemon is running."""

import asyncio
import os
from collections.abc import Callable

import httpx

from coordinator.api.app import create_app
from coordinator.api.host import Host
from coordinator.config.paths import StateFolder, find_config
from coordinator.domain.errors import Forbidden
from coordinator.service.context import Context
from coordinator.service.rerouting import follow_configuration


def open_context(config: str | None) -> Context:
    """Open a context with one configuration file only, for a command such as `doctor`."""
    return Context.open(find_config(config), StateFolder.from_environment(), without_added=True)


def open_serving_context(config: str | None) -> Context:
    """Open a context with the added repositories too, and reroute the open sprints to it."""
    ctx = Context.open(find_config(config), StateFolder.from_environment())
    follow_configuration(ctx)
    return ctx


def local_state_folder() -> StateFolder:
    """Return the state folder for a command that opens the database itself.

    Such a command has every right, so it is refused when a token or a remote URL is set.
    """
    if os.environ.get("AILANG_TOKEN") or os.environ.get("AILANG_COORDINATOR_URL"):
        raise Forbidden(
            "This command needs the database itself. Run it where the daemon runs, without "
            "AILANG_TOKEN and AILANG_COORDINATOR_URL."
        )
    return StateFolder.from_environment()


def serve_in_process(
    ctx: Context,
) -> Callable[[str, str, dict[str, str], bytes], tuple[int, bytes]]:
    """Return a transport that calls the application directly."""
    app = httpx.ASGITransport(create_app(Host(ctx)), raise_app_exceptions=False)

    async def call(request: httpx.Request) -> tuple[int, bytes]:
        response = await app.handle_async_request(request)
        return response.status_code, await response.aread()

    def transport(
        method: str, path: str, headers: dict[str, str], body: bytes
    ) -> tuple[int, bytes]:
        request = httpx.Request(method, f"http://in-process{path}", headers=headers, content=body)
        return asyncio.run(call(request))

    return transport
