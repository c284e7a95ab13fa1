"""The fake GitHub's HTTP, laid out as an Enterprise Server: tokens, pages, ETags and the limit."""

import base64
import hashlib
import json
import secrets
import time
from urllib.parse import parse_qsl, urlencode

from tests.support.forges import openapi
from tests.support.forges.github_operations import Operations
from tests.support.forges.github_routes import ROUTES, find_route
from tests.support.forges.github_state import APPS, Refusal, user
from tests.support.forges.proxy import Response
from tests.support.forges.rig import PEOPLE

API = "/api/v3"
GRAPHQL = "/api/graphql"


class GitHubServer:
    """Answers git and API requests, and checks the latter against GitHub's description, if any."""

    def __init__(self, repository):
        self.repository = repository
        self.description = openapi.description()
        names = (*PEOPLE, "owner", "reader", *APPS)
        self.tokens = {name: f"fake_{secrets.token_hex(18)}" for name in names}
        # The bot's further tokens, which have not expired yet.
        self.issued = set()
        self.former_names = set()
        # Operation ids, each with the Refusal that it meets.
        self.refusals = {}
        # API requests that count against the hourly limit.
        self.spent = 0
        self.limit = 5000
        self.reset = int(time.time()) + 3600

    def __call__(self, request):
        with self.repository.lock:
            if (request.method, request.path) == ("POST", GRAPHQL):
                return self._graphql(request)
            return self._api(request) if request.path.startswith(API) else self._git(request)

    def _token_owner(self, token):
        owners = {own: name for name, own in self.tokens.items()}
        return "bot" if token in self.issued else owners.get(token)

    def _git(self, request):
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        pair = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
        who = self._token_owner(pair.partition(":")[2])
        if who is None:
            return Response(401, headers={"www-authenticate": 'Basic realm="GitHub"'})
        if request.path[1:].partition(".git/")[0] not in {self.repository.name, *self.former_names}:
            return Response(404)
        if who == "reader" and "git-receive-pack" in request.path:
            return Response(403)
        response = self.repository.bare.serve(request, who)
        if request.path.endswith("/git-receive-pack"):
            self.repository.notice_pushes()
        return response

    def _graphql(self, request):
        """Answer the product's queries, for the token's login and for the edits of an issue."""
        who = self._token_owner(request.headers.get("authorization", "").partition(" ")[2])
        if not who:
            return Response.json(401, {"message": "Bad credentials"})
        if refusal := self.refusals.get("graphql"):
            return Response.json(refusal.status, refusal.body)
        asked = json.loads(request.body)
        if "viewer { login }" in asked["query"]:
            return Response.json(200, {"data": {"viewer": {"login": user(who)["login"]}}})
        variables = asked["variables"]
        assert "{owner}/{name}".format(**variables) in {self.repository.name, *self.former_names}
        if not (issue := self.repository.issues.get(variables["number"])):
            error = {"type": "NOT_FOUND", "message": "Could not resolve to an Issue."}
            return Response.json(200, {"data": {"repository": {"issue": None}}, "errors": [error]})
        shown = {
            "body": issue.body,
            "createdAt": issue.created_at,
            "lastEditedAt": issue.edits[0]["editedAt"] if issue.edits else None,
            "userContentEdits": {"nodes": issue.edits[: variables["count"]]},
        }
        return Response.json(200, {"data": {"repository": {"issue": shown}}})

    def _api(self, request):
        path, _, query = request.path.removeprefix(API).partition("?")
        query = dict(parse_qsl(query))
        body = json.loads(request.body) if request.body else None
        operation_id, values = find_route(request.method, path)
        described = self.description and self.description.operation(
            operation_id, *ROUTES[operation_id]
        )
        if described:
            described.check_request(values, query, body)
        url, headers = f"http://{request.headers['host']}", {}
        exhausted = self.spent >= self.limit
        try:
            if exhausted:
                raise Refusal(403, "API rate limit exceeded for user ID 1.")
            who = self._authorize(request, operation_id, values, headers)
            operations = Operations(self.repository, url, who, values, query, body)
            value = getattr(operations, operation_id.replace("/", "_").replace("-", "_"))()
            status = operations.status or (201 if "/create" in operation_id else 200)
            headers |= operations.headers
            if request.method == "GET" and status == 200:
                value = _page(value, f"{url}{API}{path}", query, headers)
        except Refusal as refusal:
            status, value = refusal.status, refusal.body
        if described:
            value = described.complete(status, value)
            described.check_reply(status, value)
        response = Response.json(status, value, headers)
        if request.method == "GET" and status == 200:
            etag = response.headers["etag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
            if request.headers.get("if-none-match") == etag:
                response = Response(304, headers={"etag": etag})
        self.spent += response.status != 304 and not exhausted
        response.headers |= {
            "x-ratelimit-limit": str(self.limit),
            "x-ratelimit-remaining": str(max(self.limit - self.spent, 0)),
            "x-ratelimit-reset": str(self.reset),
        }
        return response

    def _authorize(self, request, operation_id, values, headers):
        who = self._token_owner(request.headers.get("authorization", "").partition(" ")[2])
        if who is None:
            raise Refusal(401, "Bad credentials")
        name = f"{values['owner']}/{values['repo']}" if "repo" in values else self.repository.name
        if name in self.former_names:
            moved = request.path.replace(name, self.repository.name, 1)
            headers["location"] = f"http://{request.headers['host']}{moved}"
            raise Refusal(301 if request.method == "GET" else 307, "Moved Permanently")
        if name != self.repository.name:
            raise Refusal(404, "Not Found")
        if who == "reader" and request.method != "GET":
            raise Refusal(403, "Resource not accessible by personal access token")
        if operation_id in self.refusals:
            raise self.refusals[operation_id]
        return who


def _page(value, url, query, headers):
    if isinstance(value, dict):
        lists = value.keys() & {"statuses", "check_runs"}
        return value | {name: _page(value[name], url, query, headers) for name in lists}
    size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    last = -(-len(value) // size)
    pages = {"prev": page - 1} if page > 1 else {}
    pages |= {"next": page + 1, "last": last} if page < last else {}
    links = [f'<{url}?{urlencode(query | {"page": n})}>; rel="{rel}"' for rel, n in pages.items()]
    if links:
        headers["link"] = ", ".join(links)
    return value[(page - 1) * size : page * size]
