"""The base classes of a forge's module: its URL and webhook rules, and its adapter."""

import base64
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import httpx

from coordinator.domain.errors import BadInput
from coordinator.domain.issues import Issue
from coordinator.forge.interface import Comment, Forge
from coordinator.forge.json_models import CommentJson, IssueJson
from coordinator.forge.tokens import FixedToken, TokenSource, valid_token
from coordinator.forge.transport import Transport
from coordinator.forge.webhooks import Hint


class ForgeType(ABC):
    """One kind of forge: where its API and repositories are, and how its webhooks are read."""

    # How messages spell its name.
    title: str
    # The site to use when the configuration has no `url`. None if a `url` is required.
    default_url: str | None = None
    # Sent with each request to its API.
    api_headers: Mapping[str, str]
    # The user name that goes with the token, for git over HTTP.
    git_user: str
    # The header that holds a webhook's signature.
    signature_header: str

    @abstractmethod
    def recognises_host(self, host: str) -> bool:
        """Return whether `init` should take a git remote on `host` for this kind of forge."""

    @abstractmethod
    def site_of(self, url: httpx.URL) -> str:
        """Return the URL of the pages and repositories, whether `url` names those or the API."""

    @abstractmethod
    def api_of(self, site: str) -> str:
        """Return the root URL of a site's API."""

    @abstractmethod
    def adapter(self, transport: Transport, repo: str) -> Forge:
        """Return the adapter for the repository `repo`, which is `owner/name`."""

    @abstractmethod
    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        """Return whether a webhook was signed with `secret`. Header names are in lower case."""

    @abstractmethod
    def read_hint(self, headers: Mapping[str, str], body: bytes) -> Hint | None:
        """Return what a webhook is about, or None if it concerns no pull request or issue."""

    def connect(
        self,
        url: str | None,
        repo: str,
        token: str | TokenSource,
        clock: Callable[[], float] = time.time,
    ) -> Forge:
        """Return an adapter for a repository. No request is sent yet."""
        api, repo = self.api_url(url), _repo(repo)
        token = FixedToken(valid_token(token)) if isinstance(token, str) else token
        return self.adapter(Transport(self.title, api, token, self.api_headers, clock), repo)

    def api_url(self, url: str | None) -> str:
        """Return the root URL of the API, for the `url` in the configuration."""
        return self.api_of(self._site(url))

    def git_url(self, url: str | None, repo: str) -> str:
        """Return the URL that git fetches from and pushes to."""
        return f"{self._site(url)}/{_repo(repo)}.git"

    def git_header(self, token: str) -> str:
        """Return the value of the Authorization header for git over HTTP."""
        return (
            "Basic " + base64.b64encode(f"{self.git_user}:{valid_token(token)}".encode()).decode()
        )

    def _site(self, url: str | None) -> str:
        url = self.default_url if url is None else url
        if url is None:
            raise BadInput(f"A {self.title} forge needs a url.")
        # No message repeats the address, since a wrong one may hold a secret.
        try:
            parsed = httpx.URL(url.strip())
        except httpx.InvalidURL:
            raise BadInput("The forge's url is not a valid address.") from None
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise BadInput("The forge's url must begin with https:// or http:// and name a host.")
        if parsed.userinfo or parsed.query or parsed.fragment:
            raise BadInput("The forge's url must hold no user, password, query or fragment.")
        return self.site_of(parsed)


class GitHubStyleAdapter:
    """The calls that are the same on GitHub and on the forges that copy its API."""

    # The permission that writing a comment needs, as an error names it.
    comment_permission: str
    # The same for reading and closing an issue.
    issue_permission: str

    def __init__(self, transport: Transport, repo: str) -> None:
        self._transport = transport
        self._send = transport.send
        self._owner = repo.partition("/")[0]
        self._repo = repo
        self._root = f"/repos/{repo}"
        self._login: str | None = None

    def close(self) -> None:
        self._transport.close()

    def add_comment(self, number: int, body: str) -> Comment:
        path = f"{self._root}/issues/{number}/comments"
        reply = self._send("POST", path, self.comment_permission, {"body": body})
        return reply.read(CommentJson).comment()

    def edit_comment(self, comment_id: int, body: str) -> Comment | None:
        path = f"{self._root}/issues/comments/{comment_id}"
        reply = self._send("PATCH", path, self.comment_permission, {"body": body}, expect=[404])
        return None if reply.status == 404 else reply.read(CommentJson).comment()

    def issue(self, number: int) -> Issue | None:
        path = f"{self._root}/issues/{number}"
        reply = self._send("GET", path, self.issue_permission, expect=[404, 410])
        if reply.status in (404, 410):
            return None
        issue = reply.read(IssueJson).issue()
        # One that was moved to another repository redirects to its number there.
        return issue if issue.number == number else None

    def close_issue(self, number: int) -> None:
        path = f"{self._root}/issues/{number}"
        self._send("PATCH", path, self.issue_permission, {"state": "closed"}).read(IssueJson)


def _repo(repo: str) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repo, re.ASCII) or {".", ".."} & {*repo.split("/")}:
        raise BadInput("The forge's repo must have the form owner/name.")
    return repo.removesuffix(".git")
