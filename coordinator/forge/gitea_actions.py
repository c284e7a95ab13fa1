"""Finds the log of the Gitea Actions job that set a commit status."""

import re
from typing import Annotated

from pydantic import BaseModel

from coordinator.forge.json_models import Identified, NullIsEmpty
from coordinator.forge.transport import ForgeRefused, Transport

_PERMISSION = "the scope read:repository"
_JOB_PAGE = re.compile(r"(/actions/runs/\d+)/jobs/\d+$")
_MOST_PAGES = 10


class _Linked(Identified):
    html_url: str


class _Listing(BaseModel):
    workflow_runs: Annotated[list[_Linked], NullIsEmpty] = []
    jobs: Annotated[list[_Linked], NullIsEmpty] = []


def job_log(transport: Transport, root: str, commit: str, link: str) -> str:
    """Return the end of the log of the job whose page is `link`, or nothing if it is no job's.

    The link is only compared, and never followed. Its numbers are not the API's ids.
    """
    if not (page := _JOB_PAGE.search(link)):
        return ""
    try:
        run = _find(transport, f"{root}/actions/runs", page[1], head_sha=commit)
        job = run and _find(transport, f"{root}/actions/runs/{run}/jobs", page[0])
    except ForgeRefused:
        # An older Gitea lacks these calls, and 1.25 lists runs only for a repository's owner.
        return ""
    return transport.read_log(f"{root}/actions/jobs/{job}/logs") if job else ""


def _find(transport: Transport, path: str, ending: str, **query: str) -> int | None:
    for page in range(1, _MOST_PAGES + 1):
        url = transport.url(path, limit=100, page=page, **query)
        listing = transport.send("GET", url, _PERMISSION).read(_Listing)
        if not (items := listing.workflow_runs or listing.jobs):
            break
        if found := [item.id for item in items if item.html_url.endswith(ending)]:
            return found[0]
    return None
