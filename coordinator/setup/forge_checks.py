"""Checks that the forge's token has the rights that it needs, and that someone can approve."""

from collections.abc import Iterator

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import ForgeAddress, Route
from coordinator.jobs.pulls.display import all_labels
from coordinator.service.context import Context
from coordinator.setup.diagnosis import Diagnosis, diagnose


def diagnoses(ctx: Context, route: Route, base: str) -> Iterator[Diagnosis]:
    address = route.forge
    if address is None:
        yield Diagnosis("approval", "ok", "By you, with `ailang coordinator approve`.")
        return
    yield diagnose("forge token", lambda: _check_token(ctx, route, address, base))
    yield diagnose("approval", lambda: _check_approvers(ctx, address))


def _check_token(ctx: Context, route: Route, address: ForgeAddress, base: str) -> str:
    forge = ctx.forges.adapter(address)
    login = forge.login()
    forge.open_pulls()
    forge.required_checks(base, route.base_branch or "")
    ctx.forges.mirror(route).check_may_push(base)
    # Gitea lets a reader begin a push too.
    if login and not forge.can_write():
        raise CouldNotRun(f"Give {login} the right to read and write {address.repo}.")
    forge.ensure_labels(all_labels(route))
    return f"{login or 'It'} can read pull requests and push to {address.repo}. The labels exist."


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
