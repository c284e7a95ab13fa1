"""Checks that the forge's token has the rights that it needs, for merges and for issues."""

from collections.abc import Iterator

from coordinator.config.settings import require_planner
from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.issues import APPROVED_LABEL
from coordinator.domain.sprint import ForgeAddress, Route
from coordinator.forge.interface import MergeMethod, MergeRules
from coordinator.jobs.issues.display import PLAN_LABELS, issue_label
from coordinator.jobs.pulls.display import all_labels
from coordinator.service import issue_mail, issue_plans
from coordinator.service.context import Context
from coordinator.setup.diagnosis import Diagnosis, diagnose


def diagnoses(ctx: Context, route: Route, base: str) -> Iterator[Diagnosis]:
    address = route.forge
    if address is None:
        yield Diagnosis("approval", "ok", "By you, with `ailang coordinator approve`.")
        if ctx.settings.of(ctx.settings.pair_of(route)).options.github_sync.enabled:
            detail = "`github_sync` imports nothing, since there is no `forge` to read issues from."
            yield Diagnosis("issues", "warning", detail)
        return
    yield (token := diagnose("forge token", lambda: _check_token(ctx, route, address, base)))
    if token.status == "ok":
        try:
            rules = ctx.forges.adapter(address).merge_rules(route.require_base_branch())
            signed = ctx.forges.mirror(route).user_repository.is_on("commit.gpgsign")
            method = ctx.forges.options(address).merge_method
            yield from _merge_diagnoses(rules, method, signed=signed)
        except CouldNotRun as error:
            yield Diagnosis("merge method", "problem", str(error))
        if issue_plans.policy(ctx, address).labels:
            yield diagnose("issues", lambda: _check_planning(ctx, address))
        elif issue_mail.sync_options(ctx.settings, address).enabled:
            yield diagnose("issues", lambda: _check_import(ctx, address))
    yield diagnose("approval", lambda: _check_approvers(ctx, address))


def _check_planning(ctx: Context, address: ForgeAddress) -> str:
    forge, policy = ctx.forges.adapter(address), issue_plans.policy(ctx, address)
    if issue_plans.planning_pair(ctx.settings, address) is None:
        try:
            require_planner(next(p for p in ctx.settings.pairs if p.forge_address == address))
        except BadInput as error:
            raise CouldNotRun(
                f"`issue_label` is set, but no issue can be planned. {error}"
            ) from None
    if not forge.can_write_issues():
        raise CouldNotRun(
            f"{address.repo} has its issues turned off, or the token may not write them. On GitHub"
            " it needs the permission Issues: write."
        )
    forge.open_issues(policy.labels[0])
    own = ctx.forges.options(address).issue_label
    forge.ensure_labels([*([issue_label(own)] if own else []), *PLAN_LABELS])
    start = "It then starts by itself" if policy.auto_start else f"{APPROVED_LABEL} starts it"
    return f"An approver's {' or '.join(policy.labels)} has an issue planned. {start}."


def _check_import(ctx: Context, address: ForgeAddress) -> str:
    options = issue_mail.sync_options(ctx.settings, address)
    ctx.forges.adapter(address).open_issues(next(iter(options.watch_labels), None))
    return f"Open issues go to {options.target_inbox} as mail. None is planned."


def _check_token(ctx: Context, route: Route, address: ForgeAddress, base: str) -> str:
    forge = ctx.forges.adapter(address)
    login = forge.login()
    forge.open_pulls()
    forge.required_checks(base, route.base_branch or "")
    ctx.forges.mirror(route).check_may_push(base)
    # Gitea lets a reader begin a push too.
    if login and not forge.can_write():
        raise CouldNotRun(f"Give {login} the right to read and write {address.repo}.")
    if not forge.can_set_statuses():
        raise CouldNotRun(
            f"The token may not write commit statuses in {address.repo}, so no verdict can be"
            " shown. Give it the permission Commit statuses: write."
        )
    forge.ensure_labels(all_labels(route))
    return f"{login or 'It'} can read pull requests and push to {address.repo}. The labels exist."


def _merge_diagnoses(
    rules: MergeRules, method: MergeMethod, *, signed: bool
) -> Iterator[Diagnosis]:
    """Yield whether `method` works, with a line for each rule that stands in its way."""
    working = rules.working_methods(signed=signed)
    fix = f"Set `merge_method: {working[0]}`." if working else "Allow squash merges on the forge."
    if rules.queue:
        yield Diagnosis("merge method", "ok", "The merge queue is entered, and uses its own.")
    elif method not in rules.methods:
        allowed = " and ".join(rules.methods) or "no method"
        detail = f"The repository allows {allowed}, but not {method}. {fix}"
        yield Diagnosis("merge method", "problem", detail)
    elif method in working:
        yield Diagnosis("merge method", "ok", f"The repository allows {method}.")
    if rules.linear_history and method == "merge" and not rules.queue:
        detail = f"The base branch requires linear history, so it takes no merge commit. {fix}"
        yield Diagnosis("linear history", "problem", detail)
    if rules.signatures:
        yield _signatures(None if rules.queue else method, fix, signed=signed)


def _signatures(method: MergeMethod | None, fix: str, *, signed: bool) -> Diagnosis:
    """Return whether a base that requires signatures takes a merge. A queue has no `method`."""
    rule = "The base branch requires signed commits"
    if method == "rebase":
        return Diagnosis("signatures", "problem", f"{rule}, and a rebase leaves none. {fix}")
    if signed:
        detail = f"{rule}, and a sprint's are signed. The forge must know the key."
        return Diagnosis("signatures", "ok", detail)
    detail = f"{rule}, and a sprint's are not signed. Turn on `commit.gpgsign` in the workspace."
    if method == "merge":
        return Diagnosis("signatures", "problem", detail)
    risk = "The forge signs a squash, but may still block it for the branch's commits."
    return Diagnosis("signatures", "warning", f"{detail} {risk}")


def _check_approvers(ctx: Context, address: ForgeAddress) -> str:
    named = ctx.forges.options(address).approvers
    members = {login.casefold() for login in ctx.forges.adapter(address).members()}
    approvers = [name for name in named if name.casefold() in members]
    others = ", ".join(name for name in named if name not in approvers)
    if not approvers:
        raise CouldNotRun(
            f"None of the `approvers` ({others}) is a member of {address.repo}, so nobody can add "
            "the label. Correct the logins, or give them access."
        )
    return f"By a label from {', '.join(approvers)}." + (
        f" No member is called {others}." * bool(others)
    )
