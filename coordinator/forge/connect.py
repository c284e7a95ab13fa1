"""From a forge's type and address to its adapter, and to what git needs to reach it."""

import base64
import re
import time
from collections.abc import Callable

import httpx

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.forge.gitea import Gitea
from coordinator.forge.github import GitHub
from coordinator.forge.interface import Forge, ForgeType
from coordinator.forge.transport import Transport

_GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


def connect(
    type: ForgeType,
    url: str | None,
    repo: str,
    token: str,
    clock: Callable[[], float] = time.time,
) -> Forge:
    """Sends nothing yet."""
    api, repo, token = api_url(type, url), _repo(repo), _token(token)
    if type == "github":
        return GitHub(Transport("GitHub", api, token, _GITHUB_HEADERS, clock), repo)
    return Gitea(Transport("Gitea", api, token, {"Accept": "application/json"}, clock), repo)


def api_url(type: ForgeType, url: str | None) -> str:
    site = _site(type, url)
    if type == "gitea":
        return f"{site}/api/v1"
    if _is_hosted_github(httpx.URL(site).host):
        return site.replace("://", "://api.", 1)
    return f"{site}/api/v3"


def git_url(type: ForgeType, url: str | None, repo: str) -> str:
    return f"{_site(type, url)}/{_repo(repo)}.git"


def git_header(type: ForgeType, token: str) -> str:
    """The value of an Authorization header for git over HTTP."""
    # A GitHub App's token needs this user name. Gitea ignores the name beside a token.
    user = "x-access-token" if type == "github" else "token"
    return "Basic " + base64.b64encode(f"{user}:{_token(token)}".encode()).decode()


def _site(type: ForgeType, url: str | None) -> str:
    """Where the forge's pages and repositories are, whether `url` names that or its API."""
    if url is None and type == "gitea":
        raise BadInput("A Gitea forge needs a url.")
    # No message repeats the address, since a wrong one may hold a secret.
    try:
        parsed = httpx.URL("https://github.com" if url is None else url.strip())
    except httpx.InvalidURL:
        raise BadInput("The forge's url is not a valid address.") from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise BadInput("The forge's url must begin with https:// or http:// and name a host.")
    if parsed.userinfo or parsed.query or parsed.fragment:
        raise BadInput("The forge's url must hold no user, password, query or fragment.")
    host = re.sub(r"^(api|www)\.", "", parsed.host)
    if type == "github" and _is_hosted_github(host):
        return f"https://{host}"
    return str(parsed).rstrip("/").removesuffix("/api/v3" if type == "github" else "/api/v1")


def _is_hosted_github(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _repo(repo: str) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repo, re.ASCII) or {".", ".."} & {*repo.split("/")}:
        raise BadInput("The forge's repo must have the form owner/name.")
    return repo.removesuffix(".git")


def _token(token: str) -> str:
    # An HTTP library that refuses a header quotes it in its error.
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise CouldNotRun(
            "The forge's token is empty, or holds a space or a character that no token has.",
            permanent=True,
        )
    return token.strip()
