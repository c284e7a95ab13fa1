"""Works out the forge from the address of a git remote, and says what the address leaves open."""

import re
from dataclasses import dataclass

from coordinator.domain.sprint import GITHUB_URL, ForgeAddress
from coordinator.forge.registry import FORGES

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?)://|ssh://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?P<port>:\d+(?=/))?"
    r"[:/](?P<prefix>(?:[\w.-]+/)*?)(?P<repo>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_GITHUB_COM = re.compile(r"([\w-]+\.)?github\.com")
# People name a host so in their SSH configuration, to choose a key for it.
_ALIAS_SUFFIX = re.compile(r"(?<=\.com|\.org|\.net)[-_][\w-]+$|(?<=^github\.com)[-_].+")
_OTHER_PRODUCTS = re.compile("gitlab|bitbucket|azure|visualstudio")
# A host that names no forge is most often a Gitea.
_LIKELIEST = "gitea"


@dataclass(frozen=True)
class RemoteForge:
    """The forge that a remote seems to be on."""

    address: ForgeAddress
    # What a person must say before the address can be used. Empty if it is certain.
    question: str = ""


def forge_of(
    remote: str, kind: str | None = None, url: str | None = None, hinted: str | None = None
) -> RemoteForge | None:
    """Return the forge of a remote, or None if it is on none that is supported.

    `kind` and `url` are what a person has said. `hinted` is the kind for a host that names none.
    """
    found = _REMOTE.fullmatch(remote)
    if not found or found["host"].startswith("."):
        return None
    scheme, host = found["scheme"], found["host"].lower()
    host = host if scheme else _ALIAS_SUFFIX.sub("", host)
    # The port of an SSH address is not the web server's.
    place = f"{found['port'] or ''}/{found['prefix']}" if scheme else ""
    site = GITHUB_URL if _GITHUB_COM.fullmatch(host) else f"{scheme or 'https'}://{host}{place}"
    site = (url or site).rstrip("/")
    site_host = site.split("/")[2]
    if not kind and _OTHER_PRODUCTS.search(site_host):
        return None
    named = (name for name, forge in FORGES.items() if forge.recognises_host(site_host))
    # GitHub Enterprise Server has a host to itself, and the usual ports.
    if found["prefix"] or found["port"] not in (None, ":22", ":80", ":443"):
        hinted = hinted or _LIKELIEST
    kind = kind or next(named, hinted)
    questions = []
    if not (url or scheme or "." in host):
        questions.append(f"{host} may be an SSH alias: give the forge's site with --forge-url.")
    if not kind:
        choices = " or ".join(f"--forge {name}" for name in FORGES)
        questions.append(f"The name {site_host} does not say which forge it is: give {choices}.")
    address = ForgeAddress(
        type=kind or _LIKELIEST, url=None if site == GITHUB_URL else site, repo=found["repo"]
    )
    return RemoteForge(address, " ".join(questions))
