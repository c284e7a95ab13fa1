"""Lists what people asked for when they rejected the sprint, each as checked or unchecked."""

from coordinator.domain import markdown
from coordinator.domain.report import RequestResult
from coordinator.domain.review_requests import ReviewRequest, attention_for
from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.references import read_references
from coordinator.evaluation.section import Section
from coordinator.evaluation.subject import Subject

_NAMED_FILES = 5


def check_requests(context: EvaluationContext) -> Section:
    """Give each request the judge's ruling, or else what the tests and the diff show of it."""
    results = tuple(
        context.request_rulings.get(request) or _without_judge(context, request)
        for request in context.subject.requests
    )
    return Section(attention=attention_for(results), report_fields={"requests": results})


def _without_judge(context: EvaluationContext, request: ReviewRequest) -> RequestResult:
    subject = context.subject
    rejected = subject.rejected_commit(request)
    test_files = context.suite.inventory(subject.commit).by_file
    as_criterion = Criterion(feature_id="", text=request.text, claimed=True)
    tests = read_references(as_criterion, dict.fromkeys(map(language_of, test_files))).tests
    if tests and all(_is_new_and_passes(context, name, rejected) for name in tests):
        detail = f"Added since the rejection, and passing: {', '.join(tests)}."
        return request.result(detail, checked=True)
    changed = _changed_since(subject, rejected)
    if request.file and request.file not in changed:
        return request.result(f"{request.file} has not changed since.")
    more = f" and {len(changed) - _NAMED_FILES} more" if len(changed) > _NAMED_FILES else ""
    files = f"{', '.join(changed[:_NAMED_FILES])}{more}" or "no file"
    return request.result(f"Nothing shows that it was done. Since then, the work changed {files}.")


def _is_new_and_passes(context: EvaluationContext, name: str, rejected: str) -> bool:
    statuses = {result.status for result in context.test_run.named(name)}
    return statuses == {"passed"} and name not in context.suite.inventory(rejected).by_name


def _changed_since(subject: Subject, rejected: str) -> list[str]:
    """Return the work's paths that differ from the rejected commit's, without its documents."""
    documents = subject.contract.document_paths
    documents |= {markdown.implemented_path(path) or path for path in documents}
    repo = subject.repo
    earlier = repo.changes(repo.fork_point(subject.base, rejected), rejected)
    own = {*subject.changed_paths, *(change.path for change in earlier)}
    since = (change.path or change.old_path for change in repo.changes(rejected, subject.commit))
    return [path for path in since if path and path in own - documents]
