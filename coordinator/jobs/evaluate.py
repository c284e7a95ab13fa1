"""The jobs that judge a round, with the built-in checks or with an evaluator agent."""

from dataclasses import replace
from functools import partial

from coordinator.domain import events, names, wording
from coordinator.domain.documents import parse_object
from coordinator.domain.errors import BadInput, CouldNotRun, TooLarge
from coordinator.domain.messages import Graded
from coordinator.domain.report import Condition, HardFail, Report
from coordinator.domain.verdict import Verdict
from coordinator.evals.agent_resolver import AgentResolver
from coordinator.evaluation import evaluator
from coordinator.evaluation.agent_files import use_base_instructions, use_base_scripts
from coordinator.evaluation.context import EvaluationOptions
from coordinator.evaluation.gate.running import EvalAgents
from coordinator.evaluation.rules import load_rules
from coordinator.evaluation.subject import Subject
from coordinator.jobs import agents, left_out
from coordinator.jobs.combining import failures
from coordinator.jobs.run import Run
from coordinator.repo import design_doc, sprint_documents
from coordinator.repo.checkout import Checkout
from coordinator.repo.ignored_files import copy_ignored
from coordinator.repo.own_lines import compare_own_change
from coordinator.repo.repository import read_inside
from coordinator.repo.uniting import merge_uniting
from coordinator.repo.workspace import Workspace
from coordinator.service.branch_updates import commit_author
from coordinator.service.branches import base_of, own_fork
from coordinator.service.holdout_repairs import holdout_digest


def evaluate(run: Run) -> None:
    """Run the built-in evaluator on the round, and move the design doc if it passes."""
    sprint, party = run.sprint, run.sprint.route.evaluator
    workspace, base = base_of(run.ctx, sprint)
    subject = Subject(
        workspace,
        sprint.sprint_id,
        sprint.round,
        sprint.commit or "",
        base,
        sprint.route.base_branch or "",
        run.contract,
        run.progress,
        executor_summary=sprint.executor_summary,
        requests=sprint.requests,
    )
    shell, pair = run.shell_for(party), run.ctx.settings.pair_of(sprint.route)
    options = EvaluationOptions(
        shell,
        run.ctx.state.cache,
        agents.judge(run, pair.evaluator) if pair else None,
        pair.holdout_dir if pair else None,
        eval_agents=EvalAgents(AgentResolver(run.ctx.settings, pair), run.open_meter),
        evaluator=pair.evaluator if pair else None,
    )
    report = evaluator.evaluate(subject, options, run.now)
    if sprint.verdict:
        report = sprint.verdict.onto(report, party.id)
    had_conflict = sprint.settling or any(
        finding.category == "merge" for finding in sprint.guidance
    )
    draft = _doc_move(run, workspace, subject) if report.passed else None
    if (
        report.passed
        and had_conflict
        and (draft or not workspace.is_ancestor(base, subject.commit))
    ):
        report = _fail_if_still_conflicting(run, subject, draft or subject.commit, report)
    saved = left_out.saved_folder(run.ctx.state.runs, sprint.sprint_id)
    report = left_out.add_to_report(report, workspace, base, subject.commit, saved)
    head = _move_doc(run, workspace, subject, draft) if draft and report.passed else subject.commit
    failed_holdout = any(fail.condition == Condition.HOLDOUT_FAILED for fail in report.hard_fails)
    digest = holdout_digest(run.ctx, sprint, workspace, base) if failed_holdout else None
    event = events.Evaluated(report, head, digest)
    if report.passed and sprint.settling and (approved := sprint.approved_before):
        fork = own_fork(workspace, sprint, base, approved)
        since = compare_own_change(workspace, fork, approved, base, head)
        patch = wording.bounded_patch(sprint, since.patch)
        event = replace(event, changed_since_approval=patch, keeps_approval=since.same_own_lines)
    run.report(event, party.id)


def _fail_if_still_conflicting(run: Run, subject: Subject, head: str, report: Report) -> Report:
    """Fail the report if `head` still conflicts, so that nobody is asked to approve it again."""
    clone = Checkout.create(subject.repo, run.shell.folder / "trial", subject.base)
    files = merge_uniting(clone, head, "Trial", subject.base).conflicts
    found = wording.conflicts(run.sprint, files) or failures(run, clone, subject.base, clone.head())
    if not found:
        return report
    details = f"It still conflicts in {', '.join(files[:10])}." if files else found[0].issue
    fail = HardFail(condition=Condition.MERGE_CONFLICT, details=details)
    feedback = (*found, *report.feedback)
    return report.decided(hard_fails=(fail,), feedback=feedback)


def _doc_move(run: Run, workspace: Workspace, subject: Subject) -> str | None:
    """Return a draft of the commit that moves the design doc, if there is one to move."""
    if not (doc := run.contract.design_doc):
        return None
    return design_doc.move_commit(workspace, subject.commit, doc, subject.current(doc) or doc.text)


def _move_doc(run: Run, workspace: Workspace, subject: Subject, draft: str) -> str:
    with run.ctx.db.read() as tx:
        run.current(tx)
    moved = commit_author(run.ctx.settings, workspace, run.sprint).reissue(workspace, draft)
    workspace.keep(subject.sprint_id, moved)
    workspace.refresh()
    # If someone has pushed meanwhile, their push stays, and the move is noticed later.
    workspace.advance(run.sprint.branch or "", subject.commit, moved)
    return moved


def ask_evaluator(run: Run) -> None:
    """Run the evaluator agent in a clone of the round's commit, and record its verdict."""
    sprint, party = run.sprint, run.sprint.route.evaluator
    workspace, base = base_of(run.ctx, sprint)
    commit = sprint.commit or ""
    branches = {sprint.route.base_branch or "": base, sprint.branch or "": commit}
    clone = Checkout.create(
        workspace, run.shell.folder / "review", commit, branches, on=sprint.branch
    )
    sprint_documents.place(clone, run.contract, run.progress)
    use_base_scripts(run.agent(party), workspace, base, clone)
    if run.agent(party).provider:
        use_base_instructions(workspace, base, commit, clone)
    copy_ignored(workspace, clone, load_rules(workspace, base).copied)
    reply = agents.launch(run, "evaluator", clone.path, workspace, base)
    if reply.blocked:
        run.report(events.Blocked(reply.blocked), party.id)
        return
    verdict = _verdict(reply, clone, partial(workspace.document, commit))
    if reply.failure and (verdict is None or verdict.result == "pass"):
        raise reply.failure
    if verdict is None:
        raise CouldNotRun(
            f"{party.id} gave no verdict. It must print EVALUATION_RESULT and EVALUATION_SCORE, "
            "or send evaluation_result."
        )
    run.report(events.VerdictGiven(sprint.round, verdict), party.id)


def _verdict(
    reply: agents.AgentReply, clone: Checkout, committed: sprint_documents.Source
) -> Verdict | None:
    """Return the evaluator's verdict. If it sent a message and markers, they must agree."""
    sent = [payload.verdict() for payload in reply.payloads() if isinstance(payload, Graded)]
    printed = reply.markers.verdict()
    given = [*sent, printed] if printed else sent
    if len({(verdict.result, verdict.score) for verdict in given}) > 1:
        raise CouldNotRun("The evaluator gave no verdict: its message and its markers disagree.")
    path = reply.markers.last("EVALUATION_REPORT_PATH")
    if not given or given[0].report or not path:
        return given[0] if given else None
    try:
        relative = names.repository_path(path.removeprefix(f"{clone.path}/"))
        # A file that came with the commit is the executor's, not the evaluator's.
        text = read_inside(clone.path, relative)
        report = parse_object(text, path) if text and text != committed(relative) else None
    except (BadInput, TooLarge):
        report = None
    return given[0].model_copy(update={"report": report})
