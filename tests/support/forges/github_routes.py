"""The routes of the fake GitHub. It needs no download to answer them."""

import re
from urllib.parse import unquote

from tests.support.forges.openapi import Violation

_REPO = "/repos/{owner}/{repo}"
_PULL, _ISSUE = f"{_REPO}/pulls/{{pull_number}}", f"{_REPO}/issues/{{issue_number}}"
# The keys are the operation ids of GitHub's OpenAPI description.
ROUTES = {
    "users/get-authenticated": ("GET", "/user"),
    "repos/get": ("GET", _REPO),
    "repos/get-branch": ("GET", _REPO + "/branches/{branch}"),
    "repos/get-branch-rules": ("GET", _REPO + "/rules/branches/{branch}"),
    "repos/create-commit-status": ("POST", _REPO + "/statuses/{sha}"),
    "repos/get-combined-status-for-ref": ("GET", _REPO + "/commits/{ref}/status"),
    "checks/list-for-ref": ("GET", _REPO + "/commits/{ref}/check-runs"),
    "checks/list-annotations": ("GET", _REPO + "/check-runs/{check_run_id}/annotations"),
    "actions/download-job-logs-for-workflow-run": ("GET", _REPO + "/actions/jobs/{job_id}/logs"),
    "git/list-matching-refs": ("GET", _REPO + "/git/matching-refs/{ref}"),
    "pulls/list": ("GET", _REPO + "/pulls"),
    "pulls/create": ("POST", _REPO + "/pulls"),
    "pulls/get": ("GET", _PULL),
    "pulls/update": ("PATCH", _PULL),
    "pulls/merge": ("PUT", _PULL + "/merge"),
    "pulls/merge-async": ("PUT", _PULL + "/merge-async"),
    "pulls/get-merge-async-result": ("GET", _PULL + "/merge-async/{uuid}"),
    "pulls/list-reviews": ("GET", _PULL + "/reviews"),
    "pulls/list-review-comments": ("GET", _PULL + "/comments"),
    "issues/list-assignees": ("GET", _REPO + "/assignees"),
    "issues/list-labels-for-repo": ("GET", _REPO + "/labels"),
    "issues/create-label": ("POST", _REPO + "/labels"),
    "issues/list-for-repo": ("GET", _REPO + "/issues"),
    "issues/create": ("POST", _REPO + "/issues"),
    "issues/get": ("GET", _ISSUE),
    "issues/update": ("PATCH", _ISSUE),
    "issues/list-dependencies-blocked-by": ("GET", _ISSUE + "/dependencies/blocked_by"),
    "issues/list-comments": ("GET", _ISSUE + "/comments"),
    "issues/create-comment": ("POST", _ISSUE + "/comments"),
    "issues/update-comment": ("PATCH", _REPO + "/issues/comments/{comment_id}"),
    "issues/add-labels": ("POST", _ISSUE + "/labels"),
    "issues/remove-label": ("DELETE", _ISSUE + "/labels/{name}"),
    "issues/list-events": ("GET", _ISSUE + "/events"),
}


def find_route(method, path):
    """Return the id of the operation for a request, and the parameters in its path."""
    for operation_id, (route_method, template) in ROUTES.items():
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template)
        if operation_id == "git/list-matching-refs":
            pattern = pattern.replace("<ref>[^/]", "<ref>.")
        if method == route_method and (found := re.fullmatch(pattern, path)):
            return operation_id, {name: unquote(text) for name, text in found.groupdict().items()}
    raise Violation(f"The fake GitHub has no operation {method} {path}")
