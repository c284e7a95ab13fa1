"""Judges one change of a repository. It needs no sprint, and writes nothing into the checkout."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from coordinator.config.paths import user_cache
from coordinator.domain.contract import Contract
from coordinator.domain.documents import printable, read_document
from coordinator.domain.errors import CouldNotRun
from coordinator.evaluation.checks.secrets import examine_secrets
from coordinator.evaluation.context import EvaluationOptions
from coordinator.evaluation.edited_files import edited_files
from coordinator.evaluation.evaluator import run_checks
from coordinator.evaluation.proof.changed_source import is_product, is_readable
from coordinator.evaluation.rules import load_rules, with_commands
from coordinator.evaluation.subject import Subject
from coordinator.jobs.scratch import scratch_shell
from coordinator.repo.repository import Repository
from coordinator.runners.process import Shell
from coordinator.runners.sandbox import Sandbox
from coordinator.verify.ci_event import ALLOWING_LABEL, PullRequestEvent
from coordinator.verify.commits import ChosenCommits, choose_commits
from coordinator.verify.documentation import changes_only_documentation
from coordinator.verify.edited_tests import edited_tests, new_tests
from coordinator.verify.result import ChangeSize, Verification

_TRAILER = re.compile(r"(?mi)^[\w-]+-(by|id): .*$")


@dataclass(frozen=True)
class VerifyRequest:
    """What `verify` was asked to judge, and with what."""

    base: str | None = None
    branch: str | None = None
    uncommitted: bool = False
    # The task's text, or the file that holds it.
    task: str | Path = ""
    allowed_test_changes: tuple[str, ...] = ()
    # In place of the base's commands.
    test: str | None = None
    setup: str | None = None
    env: tuple[str, ...] = ()
    sandbox: Sandbox | None = None
    event: PullRequestEvent | None = None


def verify(root: Path, request: VerifyRequest, on_step: Callable[[str], None]) -> Verification:
    """Return the report on a change. Raises `CouldNotRun` if there is no verdict."""
    user, event = Repository(root), request.event
    with scratch_shell(request.env, request.sandbox) as shell:
        shell.log.on_step = on_step
        base = request.base or (event.base_branch if event else None)
        chosen = choose_commits(
            user, shell.folder / "change", base, request.branch, uncommitted=request.uncommitted
        )
        if event and not _is_the_pull_request(chosen, event):
            request = replace(request, event=None)
        subject, notes = _subject(root, chosen, request)
        if not (subject.changes or request.uncommitted):
            raise CouldNotRun(
                f"{chosen.branch} changes nothing against {chosen.base_name}, so there is nothing"
                " to judge. Name another base with --base, or judge the working tree with"
                " --uncommitted.",
                permanent=True,
            )
        notes += _left_out(user, request)
        found = _judge(subject, request, shell, _blank(subject, chosen, request))
        notes += found.notes.splitlines()
        return shell.log.secrets.mask_prose(found.model_copy(update={"notes": "\n".join(notes)}))


def _is_the_pull_request(chosen: ChosenCommits, event: PullRequestEvent) -> bool:
    """Return whether the commit is the event's head, or that head merged into the base."""
    clone = chosen.clone
    parents = clone.run("rev-parse", f"{chosen.commit}^@").text.split()
    is_merge = parents[1:] == [event.head] and clone.is_ancestor(parents[0], chosen.base)
    return chosen.commit == event.head or is_merge


def _left_out(user: Repository, request: VerifyRequest) -> list[str]:
    """Return a note if the working tree has changes that are not judged."""
    status = ("--no-optional-locks", "status", "--porcelain=2", "-uno")
    changed = "" if request.branch else user.run(*status).text
    if not request.uncommitted:
        return ["Only what is committed was judged. --uncommitted judges the rest."] * bool(changed)
    in_submodule = re.search(r"(?m)^1 .. S.M", changed)
    return ["Changes that are not committed in a submodule were not judged."] * bool(in_submodule)


def _subject(
    root: Path, chosen: ChosenCommits, request: VerifyRequest
) -> tuple[Subject, list[str]]:
    """Return what the evaluator is given, and notes on whose word counts."""
    clone, event, notes = chosen.clone, request.event, []
    log = ("log", "-50", "--reverse", "--no-merges", "--no-show-signature", "--format=%B")
    messages = _TRAILER.sub("", clone.run(*log, f"{chosen.base}..{chosen.head}", "--").text)
    author = printable(f"{event.description if event else ''}\n\n{messages}").strip()
    contract = Contract(origin="submission", granted=request.allowed_test_changes)
    subject = Subject(
        clone, "verify", 1, chosen.commit, chosen.base, chosen.base_branch, contract, {}
    )
    task = request.task
    if isinstance(task, Path):
        file, task = task.resolve(), read_document(task.read_bytes(), str(task))
        if _may_be_the_authors(file, root.resolve(), subject, request):
            notes.append(f"The author may have written {file.name}, so that task excuses nothing.")
            task, author = "", f"{task}\n\n{author}"
    if event and event.allowed_by:
        notes.append(f"{event.allowed_by} added the label {ALLOWING_LABEL} to this commit.")
        contract = contract.model_copy(update={"granted": ("**", "!/.ailang/**")})
        # The maintainer has read the description, and stands for it.
        task = f"{task}\n\n{event.description}".strip()
    elif event and event.ignored_label:
        notes.append(event.ignored_label)
    return replace(subject, contract=contract, given_task=task, executor_summary=author), notes


def _may_be_the_authors(file: Path, root: Path, subject: Subject, request: VerifyRequest) -> bool:
    """Return whether the change edits the file, or the working tree has it and the base has not."""
    if not file.is_relative_to(root):
        return False
    path = file.relative_to(root).as_posix()
    is_new = request.uncommitted and not subject.repo.entry(subject.fork, path)
    return is_new or path in subject.changed_paths


def _blank(subject: Subject, chosen: ChosenCommits, request: VerifyRequest) -> Verification:
    """Return a report that says what was judged, and has found nothing."""
    clone = chosen.clone
    rows = clone.line_counts(subject.fork, subject.commit).values()
    commits = clone.run("rev-list", "--count", "--no-merges", f"{chosen.base}..{chosen.head}").text
    return Verification(
        result="pass",
        commit=chosen.head,
        uncommitted=request.uncommitted,
        branch=request.event.head_branch if request.event else chosen.branch,
        base=chosen.base_name,
        base_commit=chosen.base,
        size=ChangeSize(
            commits=int(commits),
            files=len(subject.changes),
            added_lines=sum(added for added, _ in rows),
            removed_lines=sum(removed for _, removed in rows),
        ),
    )


def _judge(
    subject: Subject, request: VerifyRequest, shell: Shell, blank: Verification
) -> Verification:
    rules = load_rules(subject.repo, subject.base)
    rules = with_commands(rules, test=request.test, setup=request.setup)
    if changes_only_documentation(subject, files := edited_files(subject), rules):
        section = examine_secrets(subject, files, shell.log.secrets)
        fields = {
            "documentation_only": bool(subject.changes),
            "hard_fails": tuple(section.hard_fails),
            "feedback": tuple(section.findings),
            "attention": tuple(section.attention),
        }
        return blank.model_copy(
            update={**fields, "result": "fail" if section.hard_fails else "pass"}
        )
    judged = run_checks(subject, EvaluationOptions(shell, user_cache(), rules=rules), "")
    report, context = judged.report, judged.context
    edited = edited_tests(context, report, subject.executor_summary)
    unread = [path for path in subject.changed_paths if is_product(path) and not is_readable(path)]
    same = ("hard_fails", "feedback", "attention", "test_changes", "notes")
    return blank.model_copy(
        update={
            **{name: getattr(report, name) for name in same},
            "automated_checks": report.automated_checks
            | {"proof_ran": context.is_worth_proving, "unread_source": unread},
            "result": "fail" if report.hard_fails else "pass",
            "edited_tests": tuple(edited),
            "new_tests": tuple(new_tests(context, edited)),
        }
    )
