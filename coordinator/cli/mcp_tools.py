"""The tools of the MCP server. Each is a call of the REST API, so each has the API's rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from coordinator import __version__
from coordinator.cli.client import Client, connect, segment, sprint_path
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.names import COORDINATOR

Fields = dict[str, Any]

_INSTRUCTIONS = (
    "Claim a message, and acknowledge it once you have taken it on. Do the work, commit it on the "
    "sprint's branch, and hand off. The findings come back as your next message. If the sprint "
    "cannot be done as written, declare it blocked. If a finding wrongly accuses correct work, "
    "dispute it, which you can do once in a sprint."
)


class _Tools:
    """The tools. A method's name, parameters and docstring are what the agent sees."""

    def __init__(self, config: str | None, agent: str | None) -> None:
        self._config = config
        self._agent = agent
        self._client: Client | None = None

    @contextmanager
    def _api(self) -> Iterator[Client]:
        try:
            # A daemon may have started, stopped or moved since the last call.
            self._client = connect(self._config, self._client)
            yield self._client.acting_as(self._agent)
        except CoordinatorError as error:
            raise ToolError(str(error)) from None

    def _send(self, inbox: str, content: str | Fields, title: str, key: str | None) -> Fields:
        with self._api() as api:
            body: dict[str, object] = {"inbox": inbox, "content": content, "title": title or None}
            headers = {"Idempotency-Key": segment(key)} if key else None
            return dict(api.request("POST", "/api/messages", body=body, headers=headers))

    def send_message(
        self, inbox: str, content: str | Fields, title: str = "", idempotency_key: str | None = None
    ) -> Fields:
        """Send text, or a typed message such as evaluation_result. People read the inbox `user`."""
        return self._send(inbox, content, title, idempotency_key)

    def claim_message(
        self,
        inbox: str | None = None,
        wait_seconds: Annotated[float, Field(ge=0, le=3600)] = 0,
        lease_seconds: Annotated[float | None, Field(gt=0)] = None,
    ) -> Fields:
        """Take the oldest unread message of your inbox. It comes again unless you acknowledge it.

        `message` is null if there is none.
        """
        with self._api() as api:
            path = f"/api/inboxes/{segment(inbox or api.get('/api/me')['inbox'] or '')}/claim"
            query: dict[str, object] = {"wait": wait_seconds, "lease": lease_seconds}
            return {"message": api.request("POST", path, query)}

    def acknowledge_message(self, message_id: str) -> Fields:
        """Mark a claimed message as taken on."""
        with self._api() as api:
            return dict(api.post(f"/api/messages/{segment(message_id)}/ack"))

    def get_sprint(self, sprint_id: str) -> Fields:
        """A sprint's state, round, branch, scores, open findings and what it waits for."""
        with self._api() as api:
            return dict(api.get(sprint_path(sprint_id)))

    def get_report(self, sprint_id: str, round: int | None = None) -> Fields:
        """The evaluation report of a round, by default the latest."""
        number = round or len(self.get_sprint(sprint_id)["rounds"]) or 1
        with self._api() as api:
            return dict(api.get(f"{sprint_path(sprint_id)}/reports/{number}"))

    def hand_off(
        self,
        sprint_id: str,
        branch: str | None = None,
        commit: str | None = None,
        sprint: Fields | None = None,
        idempotency_key: str | None = None,
        summary: str = "",
    ) -> Fields:
        """Hand in committed work. `sprint` is your copy of a sprint file that git lacks.

        `summary` is shown to the approver. Say what you did, and what you left undone.
        """
        with self._api() as api:
            inbox = api.get("/api/me")["hands_off_to"]
        if inbox is None:
            raise ToolError("Only an executor hands off.")
        given = {"branch_name": branch, "commit": commit, "sprint": sprint, "summary": summary}
        payload = {"type": "implementation_complete", "sprint_id": sprint_id}
        content = payload | {key: value for key, value in given.items() if value}
        return self._send(inbox, content, f"Sprint {sprint_id} is implemented", idempotency_key)

    def declare_blocked(self, sprint_id: str, reason: str) -> Fields:
        """Say that the sprint cannot be done as written. A person answers; no round is spent."""
        payload = {"type": "blocked", "sprint_id": sprint_id, "reason": reason}
        return self._send(COORDINATOR, payload, f"Sprint {sprint_id} is blocked", None)

    def dispute_findings(self, sprint_id: str, reason: str) -> Fields:
        """Say that the findings are wrong, once a sprint. A person decides; it costs no round."""
        payload = {"type": "dispute", "sprint_id": sprint_id, "reason": reason}
        return self._send(COORDINATOR, payload, f"Sprint {sprint_id} is disputed", None)


def build_server(config: str | None, agent: str | None) -> MCPServer:
    """Return an MCP server whose tools act as `agent`, or as the token's owner if it is None."""
    server = MCPServer(
        "ailang-coordinator", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    tools = _Tools(config, agent)
    for tool in (
        *(tools.send_message, tools.claim_message, tools.acknowledge_message),
        *(tools.hand_off, tools.declare_blocked, tools.dispute_findings),
    ):
        server.add_tool(tool)
    for reader in (tools.get_sprint, tools.get_report):
        server.add_tool(reader, annotations=ToolAnnotations(read_only_hint=True))
    return server
