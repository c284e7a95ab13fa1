"""Turns an issue that a person names into a request for the planner."""

from coordinator.config.settings import Pair
from coordinator.domain.errors import BadInput, NotFound
from coordinator.domain.issue_references import issue_number
from coordinator.domain.issue_text import request_text
from coordinator.domain.plan import IssueLink
from coordinator.service.context import Context


def issue_request(ctx: Context, pair: Pair, reference: str) -> tuple[str, IssueLink]:
    """Return the visible text that an issue has now, and the link to store with its plan."""
    forge = pair.forge_address
    if forge is None:
        raise BadInput(
            f"{reference.strip()} names an issue, but {pair.file or 'the configuration'} has no"
            " `forge` to read it from. Add one, or give the request as text."
        )
    number = issue_number(reference, forge)
    issue = ctx.forges.adapter(forge).issue(number)
    if issue is None:
        raise NotFound(f"{forge.repo} has no issue #{number}, or the token cannot see it.")
    if issue.is_pull:
        raise BadInput(f"#{number} in {forge.repo} is a pull request, not an issue.")
    if not issue.is_open:
        raise BadInput(f"Issue #{number} in {forge.repo} is closed. Reopen it to have it planned.")
    return request_text(issue.title, issue.body), IssueLink(
        forge=forge, number=number, url=issue.url
    )
