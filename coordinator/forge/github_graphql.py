"""Sends queries to GitHub's GraphQL API, for what its REST API does not show."""

from collections.abc import Mapping
from typing import Generic, TypeVar

import httpx
from pydantic import BaseModel

from coordinator.forge.interface import Unavailable
from coordinator.forge.transport import Transport

Data = TypeVar("Data", bound=BaseModel)

_REFUSALS = ("FORBIDDEN", "INSUFFICIENT_SCOPES", "NOT_FOUND")


class _GraphError(BaseModel):
    type: str = ""
    message: str


class GraphReply(BaseModel, Generic[Data]):
    """A reply of the GraphQL API, which reports errors with status 200."""

    data: Data | None = None
    errors: list[_GraphError] = []


def query_graphql(
    transport: Transport,
    query: str,
    variables: Mapping[str, object],
    shape: type[GraphReply[Data]],
    permission: str,
) -> Data | None:
    """Return the data of a query, or None if the token may not ask for it."""
    # An Enterprise Server has it at /api/graphql, beside /api/v3.
    url = httpx.URL(str(transport.url("")).removesuffix("/v3") + "/graphql")
    fields = {"query": query, "variables": variables}
    reply = transport.send("POST", url, permission, fields, expect=[403, 404])
    if reply.status in (403, 404):
        return None
    result = reply.read(shape)
    if any(error.type not in _REFUSALS for error in result.errors):
        raise Unavailable(f"{reply.summary}, but with an error: {result.errors[0].message}")
    return result.data
