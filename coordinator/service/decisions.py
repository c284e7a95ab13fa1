"""A person's decisions, recorded with their name."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from coordinator.domain import events, machine, wording
from coordinator.domain.acceptance import AcceptanceFile
from coordinator.domain.access import Caller
from coordinator.domain.contract import Contract, Progress
from coordinator.domain.errors import BadInput, Conflict, CoordinatorError
from coordinator.domain.evidence_summary import task_line
from coordinator.domain.instructions import Instructions, LineComment
from coordinator.domain.messages import Located
from coordinator.domain.report import Finding
from coordinator.domain.sprint import NEEDS_PERSON, Sprint, State
from coordinator.repo import sprint_documents
from coordinator.service import branches, holdout_repairs
from coordinator.service.context import Context
from coordinator.service.corrected_tests import Correction
from coordinator.service.origins import Origin
from coordinator.service.transitions import apply
from coordinator.store import sprints


@dataclass(frozen=True)
class SprintAsSeen:
    """A sprint's step and commit when a person looked at it. Their decision is only for those."""

    step: int
    commit: str | None


def _require_unchanged(sprint: Sprint, seen: SprintAsSeen | None) -> None:
    if seen and seen != SprintAsSeen(sprint.step, sprint.commit):
        raise machine.refusal(sprint, "It has moved on since you looked at it.")


def _load(ctx: Context, sprint_id: str) -> Sprint:
    with ctx.db.read() as tx:
        return sprints.get(tx, sprint_id).sprint


def check_origin(ctx: Context, caller: Caller, sprint_id: str, origin: Origin) -> Sprint:
    """Return the sprint. Raises if a person typed its id in another repository than its own."""
    sprint = _load(ctx, sprint_id)
    if caller.is_person and not origin.configures(sprint):
        origin.require_own(ctx.settings, sprint)
    return sprint


def _person_name(caller: Caller, action: str, stated: str | None) -> str:
    """Return the name to record for `action`. Raises unless the caller is a person."""
    caller.require_person(f"{action} a sprint")
    return caller.acting_as(stated, caller.name)


def _decide(
    ctx: Context, sprint_id: str, event: events.Event, by: str, seen: SprintAsSeen | None = None
) -> None:
    with ctx.db.write() as tx:
        sprint = sprints.get(tx, sprint_id).sprint
        _require_unchanged(sprint, seen)
        apply(ctx, tx, sprint, event, by)


def approve(
    ctx: Context,
    caller: Caller,
    sprint_id: str,
    commit: str | None,
    by: str | None,
    seen: SprintAsSeen | None = None,
) -> None:
    """Approve the sprint's commit. Refuses if its branch has moved or its base was rewritten."""
    by = _person_name(caller, "approve", by)
    sprint = _load(ctx, sprint_id)
    if sprint.managed and sprint.state in NEEDS_PERSON and sprint.commit:
        workspace, base = ctx.base(sprint.route)
        head = workspace.heads().get(sprint.require_branch(), sprint.commit)
        if head != sprint.commit:
            branches.reconcile(ctx, sprint, workspace, base)
            sprint = _load(ctx, sprint_id)
            then = (
                "`retry` gives it a round" if sprint.state in NEEDS_PERSON else "It is judged first"
            )
            raise machine.refusal(sprint, f"Its branch has moved to {head[:12]}. {then}.")
        happened = branches.observe(ctx, workspace, sprint, base)
        if isinstance(happened, events.BaseRewritten):
            branches.reconcile(ctx, sprint, workspace, base)
            then = "Its own commits are replayed and judged again, and then need your approval."
            raise machine.refusal(_load(ctx, sprint_id), f"{happened.reason} {then}")
    # Even with no commit named, the approval is for the one that was current when it was given.
    _decide(ctx, sprint_id, events.Approved(by, commit or sprint.commit), by, seen)


def approve_several(
    ctx: Context,
    caller: Caller,
    sprint_ids: Iterable[str],
    by: str | None,
    origin: Origin,
    seen: Mapping[str, SprintAsSeen] | None = None,
) -> dict[str, str | None]:
    """Approve each sprint in turn, as it was `seen`. Return why each was refused, or None."""
    caller.require_person("approve a sprint")
    refusals: dict[str, str | None] = {}
    for sprint_id in dict.fromkeys(sprint_ids):
        try:
            sprint = check_origin(ctx, caller, sprint_id, origin)
            _require_unchanged(sprint, seen[sprint_id] if seen else None)
            if sprint.state is State.NEEDS_HUMAN_REVIEW and not sprint.pass_stands:
                raise machine.refusal(sprint, "Approving it is an override, so name it alone.")
            approve(ctx, caller, sprint_id, sprint.commit, by, seen[sprint_id] if seen else None)
            refusals[sprint_id] = None
        except CoordinatorError as error:
            refusals[sprint_id] = str(error)
    return refusals


def proven_sprints(ctx: Context, caller: Caller, origin: Origin) -> list[str]:
    """Return the proven sprints that wait for approval, except those of another repository."""
    caller.require_person("approve a sprint")
    with ctx.db.read() as tx:
        waiting = [record.sprint for record in sprints.listing(tx, [State.AWAITING_APPROVAL])]
    found = []
    for sprint in reversed(waiting):
        with suppress(Conflict, BadInput):
            found += [check_origin(ctx, caller, sprint.sprint_id, origin).sprint_id] * sprint.proven
    return found


def approved_children(ctx: Context, sprint_id: str) -> list[str]:
    """Return the approved sprints that were stacked on this one, if it is merged."""
    with ctx.db.read() as tx:
        found = sprints.mentioning(tx, [State.MERGING], sprint_id)
    freed = (each for each in found if each.parent and each.parent.state == "merged")
    return [each.sprint_id for each in freed if each.parent and each.parent.sprint_id == sprint_id]


def reject(
    ctx: Context,
    caller: Caller,
    sprint_id: str,
    feedback: str,
    rounds: int,
    by: str | None,
    seen: SprintAsSeen | None = None,
    comments: tuple[LineComment, ...] = (),
) -> None:
    """Send the sprint back to its executor with `feedback`, and allow it `rounds` more rounds."""
    by, said = _person_name(caller, "reject", by), Instructions(feedback, comments)
    if not (findings := said.findings(by)):
        raise BadInput("Say what should change, as feedback or in a comment on a line.")
    _decide(ctx, sprint_id, events.Rejected(by, str(said), rounds, findings), by, seen)


def cancel(
    ctx: Context,
    caller: Caller,
    sprint_id: str,
    by: str | None,
    seen: SprintAsSeen | None = None,
    reason: str | None = None,
) -> None:
    """Cancel the sprint. Refuses once its merge is issued."""
    _decide(ctx, sprint_id, events.Cancelled(reason), _person_name(caller, "cancel", by), seen)


@dataclass(frozen=True)
class ContractChanges:
    """What a person changes about a sprint's contract when retrying it."""

    reload: bool = False
    allowed_test_changes: tuple[str, ...] = ()
    # Set aside the findings of the last round that a person can overrule.
    overrule: bool = False
    # Returns the acceptance tests with the person's corrections.
    correct: Callable[[tuple[AcceptanceFile, ...]], tuple[AcceptanceFile, ...]] | None = None


def retry(
    ctx: Context,
    caller: Caller,
    sprint_id: str,
    rounds: int,
    by: str | None,
    changes: ContractChanges,
    seen: SprintAsSeen | None = None,
    instructions: Instructions | None = None,
) -> None:
    """Resume the sprint with the current configuration and branch, and with `changes`.

    With `instructions`, the executor runs next.
    """
    by = _person_name(caller, "retry", by)
    sprint = _load(ctx, sprint_id)
    _require_unchanged(sprint, seen)
    if changes != ContractChanges() and not sprint.managed:
        raise BadInput(f"Sprint {sprint_id} is relayed, so it has no snapshot to change.")
    pair = ctx.settings.pair_of(sprint.route)
    route = ctx.settings.route(pair, sprint.route.base_branch) if pair else None
    if route:
        # Its commits and its pull request stay in the repository where it began.
        kept = {name: getattr(sprint.route, name) for name in ("forge", "marker", "config")}
        route = route.model_copy(update=kept)
    snapshot = _changed_contract(ctx, sprint, changes) if sprint.managed else None
    work, judge_again = None, sprint.managed and _needs_no_executor(ctx, sprint, changes)
    correction = Correction.between(ctx, sprint, snapshot[0]) if snapshot else Correction()
    if correction.files:
        judge_again = sprint.last_failed and not (correction.changes_the_branch or changes.reload)
    if lost := correction.lost_rounds(sprint):
        rounds = max(rounds, sprint.max_rounds - sprint.spent + len(lost))
    if snapshot and (judge_again or sprint.resume is State.EVALUATING):
        workspace, base = branches.base_of(ctx, sprint)
        if head := workspace.heads().get(sprint.require_branch()):
            work = branches.pin_work(workspace, sprint, *snapshot, base, head)
    guidance = tuple(
        Finding(
            category="review",
            issue=f"{by} now allows changes to {glob}.",
            suggestion="Keep or make the changes that the sprint needs there.",
        )
        for glob in changes.allowed_test_changes
    )
    guidance += correction.guidance(sprint, by)
    event = events.Retried(
        *(rounds, route, work, guidance, judge_again, correction.test_names, lost),
        instructions=instructions.findings(by) if instructions else (),
        permissions=(
            *(f"Allowed changes to {glob}." for glob in changes.allowed_test_changes),
            *(f"Corrected {file.path}." for file in correction.files),
            *(["Overruled the findings."] if changes.overrule else []),
        ),
        feedback=str(instructions or "") or None,
    )
    with ctx.db.write() as tx:
        current = sprints.get(tx, sprint_id).sprint
        if current.step != sprint.step:
            raise machine.refusal(current, "It changed while you were retrying it.")
        if snapshot:
            sprints.save_contract(tx, sprint_id, *snapshot)
            current = current.but(task=task_line(snapshot[0].task()))
        apply(ctx, tx, current, event, by)


def _needs_no_executor(ctx: Context, sprint: Sprint, changes: ContractChanges) -> bool:
    """Return whether what failed the last round is set aside or repaired by this retry."""
    if sprint.state is not State.NEEDS_HUMAN_REVIEW or not sprint.rounds or sprint.last_passed:
        return False
    allowed = bool(changes.allowed_test_changes and sprint.rounds[-1].refused_files)
    # A new snapshot may ask for other work, and the executor's progress in it is blank.
    return changes.overrule or (
        not changes.reload and (allowed or holdout_repairs.was_repaired(ctx, sprint))
    )


def _to_overrule(sprint: Sprint) -> tuple[tuple[str, str | None, str | None], ...]:
    """Return the entries for `Contract.overruled`. Raises if the sprint has nothing to overrule."""
    findings = sprint.rounds[-1].overrulable if sprint.rounds else ()
    if not findings:
        flags = wording.flags_that_accept(sprint)
        instead = f"Use `retry {flags}`." if flags else "`approve` overrides a verdict."
        raise machine.refusal(sprint, f"Its last round has no finding to overrule. {instead}")
    return findings


def _changed_contract(
    ctx: Context, sprint: Sprint, changes: ContractChanges
) -> tuple[Contract, Progress]:
    """Return the contract with `changes`, and the progress in the documents that are the same."""
    with ctx.db.read() as tx:
        before, progress = sprints.contract(tx, sprint.sprint_id)
    contract = _reload_contract(ctx, sprint, before) if changes.reload else before
    same = {document.path for document in contract.documents if document in before.documents}
    granted = tuple(dict.fromkeys((*before.granted, *changes.allowed_test_changes)))
    kept = {path: text for path, text in progress.items() if path in same}
    overruled = (*before.overruled, *(_to_overrule(sprint) if changes.overrule else ()))
    acceptance = changes.correct(before.acceptance) if changes.correct else before.acceptance
    update = {
        "granted": granted,
        "overruled": tuple(dict.fromkeys(overruled)),
        "acceptance": acceptance,
    }
    return contract.model_copy(update=update), kept


def _reload_contract(ctx: Context, sprint: Sprint, before: Contract) -> Contract:
    """Return a new snapshot of the sprint's documents."""
    workspace, base = ctx.base(sprint.route)
    located = Located.model_validate(
        sprint.model_dump(include={"sprint_id", "sprint_json_path", "design_doc_path"})
    )
    head = workspace.heads().get(sprint.require_branch())
    contract = sprint_documents.snapshot(
        workspace,
        located,
        base,
        head,
        submitted=True,
        reloading=True,
        task_tag=before.task_tag,
        planned=before if sprint.plan_id else None,
    )
    if not contract.criteria():
        raise BadInput(contract.no_criteria())
    return contract
