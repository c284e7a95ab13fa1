"""`ailang mcp`."""

import importlib.util
import os

from coordinator.cli.arguments import Args, Group, argument, text
from coordinator.domain.errors import CouldNotRun

group = Group("mcp")


@group.command(
    "",
    argument(
        "--agent",
        "who sends and claims, unless AILANG_TOKEN says so (default sprint-executor)",
        metavar="ID",
        type=text,
    ),
)
def serve(args: Args) -> None:
    """Serve one agent over the Model Context Protocol, on standard input and output."""
    if importlib.util.find_spec("mcp") is None:
        raise CouldNotRun("`ailang mcp` needs the extra `mcp`. Install ailang-coordinator with it.")
    from coordinator.cli.mcp_tools import build_server

    agent = args.agent or (None if os.environ.get("AILANG_TOKEN") else "sprint-executor")
    build_server(args.config, agent).run()
