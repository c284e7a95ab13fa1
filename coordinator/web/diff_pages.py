"""The pages for a part of a diff and for one round, and the diff on a sprint's own page."""

from dataclasses import asdict, dataclass, replace

from starlette.responses import Response

from coordinator.domain.errors import Conflict, CoordinatorError, NotFound
from coordinator.domain.report import Report
from coordinator.domain.sprint import Sprint
from coordinator.service import diffs, views
from coordinator.service.sprint_detail import detail
from coordinator.web.diff_marks import anchor
from coordinator.web.diffs import Diff, Portion, lay_out
from coordinator.web.line_comments import typed_comments
from coordinator.web.page_request import PageRequest
from coordinator.web.rendering import render


@dataclass(frozen=True)
class DiffSection:
    """The diff that a page shows below a report, or why it cannot be shown."""

    diff: Diff | None = None
    problem: str | None = None
    # The fields of each `TypedComment`. None on a page that has no form for comments.
    typed: list[dict[str, str]] | None = None


def current_changes(page_request: PageRequest, sprint: Sprint) -> DiffSection:
    """Return the diff for a sprint's own page, with the comments of a form that was refused."""
    # A page that is pinned to a commit keeps its diff, so its live updates do not run git.
    is_needed = "ailang-pinned" not in page_request.request.headers
    has_diff = sprint.managed and sprint.commit
    found = _section(page_request, None) if has_diff and is_needed else DiffSection()
    return replace(found, typed=[asdict(each) for each in typed_comments(page_request.form)])


def _section(page_request: PageRequest, round_number: int | None) -> DiffSection:
    try:
        return DiffSection(_diff(page_request, round_number, None))
    except CoordinatorError as error:
        return DiffSection(problem=str(error))


def round_report(page_request: PageRequest) -> Response:
    """Show one round's report and diff."""
    asked = (page_request.ctx, page_request.caller, page_request.sprint_id)
    sprint, text = detail(*asked).summary.sprint, page_request.request.path_params["number"]
    outcome = next((each for each in sprint.rounds if str(each.number) == text), None)
    if outcome is None:
        raise NotFound(f"Sprint {sprint.sprint_id} has no result for that round.")
    has_diff = sprint.managed and outcome.commit
    return render(
        page_request.request,
        "round.html",
        sprint=sprint,
        number=outcome.number,
        report=Report.model_validate(views.report(*asked, outcome.number)),
        changes=_section(page_request, outcome.number) if has_diff else DiffSection(),
    )


def diff(page_request: PageRequest) -> Response:
    """Show a diff from one of its files on, or one file from a row on, or the place of a mark."""
    query = page_request.request.query_params
    round_number = page_request.number("round") if "round" in query else None
    found = _diff(page_request, round_number, diffs.read_since(query.get("since")))
    if (commit := query.get("commit")) and found.source.commit != commit:
        raise Conflict(
            f"The sprint has moved on from {commit[:12]} to {found.source.commit[:12]}. "
            "Open its page again."
        )
    return render(
        page_request.request,
        "diff.html",
        sprint=found.source.sprint,
        diff=found,
        portions=_portions(page_request, found),
    )


def _portions(page_request: PageRequest, found: Diff) -> list[Portion]:
    query = page_request.request.query_params
    if path := query.get("path"):
        line = page_request.number("line") if "line" in query else None
        if portion := found.portion_at(path, anchor(path, line)):
            return [portion]
        raise NotFound(f"{path[:300]} is not in this diff.")
    index = page_request.number("file", 0)
    if index >= len(found.files) and (index or "row" in query):
        raise NotFound("The diff has no such file.")
    if "row" in query:
        return [found.portion(index, page_request.number("row"))]
    return found.page(index)


def _diff(page_request: PageRequest, round_number: int | None, since: diffs.Since | None) -> Diff:
    asked = (page_request.ctx, page_request.caller, page_request.sprint_id)
    return lay_out(diffs.compare(*asked, round_number, since))
