"""Reads a GitHub branch's required checks and their states, without an admin's rights."""

from pydantic import BaseModel

from coordinator.forge.interface import CheckState
from coordinator.forge.json_models import Identified
from coordinator.forge.paging import list_by_links
from coordinator.forge.transport import ForgeRefused, Transport, segment


class _Requirement(BaseModel):
    context: str
    # Classic protection and rulesets each have their own name for the app that must report.
    app_id: int | None = None
    integration_id: int | None = None

    def accepts(self, app: Identified | None) -> bool:
        wanted = self.app_id or self.integration_id
        return wanted in (None, -1) or (app is not None and app.id == wanted)


class _Classic(BaseModel):
    enforcement_level: str = ""
    contexts: list[str] = []
    checks: list[_Requirement] = []


class _Protection(BaseModel):
    required_status_checks: _Classic | None = None


class _GitHubBranch(BaseModel):
    protected: bool
    protection: _Protection = _Protection()


class _Parameters(BaseModel):
    required_status_checks: list[_Requirement] = []
    strict_required_status_checks_policy: bool = False


class Rule(BaseModel):
    """A rule of a ruleset that applies to a branch."""

    type: str
    parameters: _Parameters | None = None

    @property
    def is_strict(self) -> bool:
        """Whether it requires an up-to-date branch. That has no effect without a required check."""
        given = self.parameters or _Parameters()
        return given.strict_required_status_checks_policy and bool(given.required_status_checks)


class _GitHubStatus(BaseModel):
    context: str
    state: str

    @property
    def outcome(self) -> CheckState:
        if self.state == "pending":
            return "pending"
        return "success" if self.state == "success" else "failure"


class _Statuses(BaseModel):
    statuses: list[_GitHubStatus]


class _Run(Identified):
    name: str
    status: str
    conclusion: str | None
    app: Identified | None = None

    @property
    def outcome(self) -> CheckState:
        if self.status != "completed":
            return "pending"
        return "success" if self.conclusion in ("success", "neutral", "skipped") else "failure"


class _Runs(BaseModel):
    check_runs: list[_Run]


class GitHubChecks:
    """Reads one repository's branch protection, rulesets, statuses and check runs."""

    def __init__(self, transport: Transport, root: str) -> None:
        self._transport = transport
        self._root = root

    def required(self, commit: str, base: str) -> dict[str, CheckState]:
        """Return the state on `commit` of each check that the branch `base` requires."""
        requirements = self._requirements(base)
        if not requirements:
            return {}
        statuses = self._statuses(commit)
        try:
            runs = self._runs(commit)
        except ForgeRefused as error:
            if error.reply.status != 403:
                raise
            # A fine-grained token cannot read check runs. GitHub still blocks the merge for them.
            runs, requirements = [], [r for r in requirements if r.context in statuses]
        states: dict[str, list[CheckState]] = {}
        for requirement in requirements:
            name = requirement.context
            own = [run for run in runs if run.name == name and requirement.accepts(run.app)]
            # Where a status and a check run share a name, GitHub requires both.
            reports = [max(own, key=lambda run: run.id).outcome] if own else []
            reports += [statuses[name]] if name in statuses else []
            states.setdefault(name, []).extend(reports or ["pending"])
        return {name: _worst(reports) for name, reports in states.items()}

    def rules(self, base: str) -> list[Rule]:
        """Return the rules that apply to the branch `base`."""
        url = self._transport.url(f"{self._root}/rules/branches/{segment(base)}")
        try:
            return list(
                list_by_links(self._transport, url, "Metadata: read", lambda r: r.read(list[Rule]))
            )
        except ForgeRefused as error:
            # An old Enterprise Server has no rulesets, nor has a private repository on a free plan.
            if error.reply.status == 404 or "upgrade to github" in error.reply.message.lower():
                return []
            raise

    def _requirements(self, base: str) -> list[_Requirement]:
        path = f"{self._root}/branches/{segment(base)}"
        branch = self._transport.send("GET", path, "Contents: read").read(_GitHubBranch)
        found: list[_Requirement] = []
        classic = branch.protection.required_status_checks
        if classic and classic.enforcement_level != "off":
            found += classic.checks or [_Requirement(context=name) for name in classic.contexts]
        for rule in self.rules(base):
            if rule.type == "required_status_checks" and rule.parameters:
                found += rule.parameters.required_status_checks
        return found

    def _statuses(self, commit: str) -> dict[str, CheckState]:
        url = self._transport.url(f"{self._root}/commits/{segment(commit)}/status")
        latest = list_by_links(
            self._transport, url, "Commit statuses: read", lambda r: r.read(_Statuses).statuses
        )
        return {status.context: status.outcome for status in latest}

    def _runs(self, commit: str) -> list[_Run]:
        url = self._transport.url(f"{self._root}/commits/{segment(commit)}/check-runs")
        return list(
            list_by_links(self._transport, url, "Checks: read", lambda r: r.read(_Runs).check_runs)
        )


def _worst(states: list[CheckState]) -> CheckState:
    if "failure" in states:
        return "failure"
    return "pending" if "pending" in states else "success"
