"""Reads a GitHub branch's rules and a commit's checks, without an admin's rights."""

from contextlib import suppress

from pydantic import BaseModel

from coordinator.forge.interface import (
    Annotation,
    Check,
    CheckOutput,
    CheckState,
    MergeMethod,
    MergeRules,
)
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


class _Switch(BaseModel):
    enabled: bool = False


class _Protection(BaseModel):
    required_status_checks: _Classic | None = None
    # GitHub may leave these out.
    required_linear_history: _Switch = _Switch()
    required_signatures: _Switch = _Switch()


class _GitHubBranch(BaseModel):
    protected: bool
    protection: _Protection = _Protection()


class _Parameters(BaseModel):
    required_status_checks: list[_Requirement] = []
    strict_required_status_checks_policy: bool = False
    allowed_merge_methods: list[str] | None = None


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
    description: str | None = None

    @property
    def outcome(self) -> CheckState:
        if self.state == "pending":
            return "pending"
        return "success" if self.state == "success" else "failure"


class _Statuses(BaseModel):
    statuses: list[_GitHubStatus]


class _CheckApp(Identified):
    slug: str = ""


class _RunOutput(BaseModel):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _GitHubAnnotation(BaseModel):
    path: str
    start_line: int
    annotation_level: str | None
    message: str | None


class _Run(Identified):
    name: str
    status: str
    conclusion: str | None
    app: _CheckApp | None = None
    output: _RunOutput = _RunOutput()

    @property
    def outcome(self) -> CheckState:
        # A newer run cancels the one that it replaces, and may not be listed yet.
        if self.status != "completed" or self.conclusion in ("cancelled", "stale"):
            return "pending"
        return "success" if self.conclusion in ("success", "neutral", "skipped") else "failure"

    def check(self) -> Check:
        said = "\n".join(filter(None, (self.output.title, self.output.summary, self.output.text)))
        kind = "job" if self.app and self.app.slug == "github-actions" else "run"
        description = said or self.conclusion or ""
        return Check(self.name, self.outcome, self.name, description, f"{kind} {self.id}")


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
        statuses = {status.context: status.outcome for status in self._statuses(commit)}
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

    def reported(self, commit: str) -> list[Check]:
        """Return the statuses on `commit`, and each app's latest check run of each name."""
        found = [
            Check(status.context, status.outcome, status.context, status.description or "")
            for status in self._statuses(commit)
        ]
        try:
            runs = sorted(self._runs(commit), key=lambda run: run.id)
        except ForgeRefused as error:
            if error.reply.status != 403:
                raise
            return found
        latest = {(run.name, run.app and run.app.id): run for run in runs}
        return [*found, *(run.check() for run in latest.values())]

    def output(self, check: Check) -> CheckOutput:
        """Return a check run's failure annotations, and its log if it is a job of Actions."""
        if not check.reference:
            return CheckOutput()
        kind, run = check.reference.split()
        notes: list[_GitHubAnnotation] = []
        url = self._transport.url(f"{self._root}/check-runs/{run}/annotations", per_page=100)
        with suppress(ForgeRefused):
            notes = self._transport.send("GET", url, "Checks: read").read(list[_GitHubAnnotation])
        # A job has the id of its check run.
        path = f"{self._root}/actions/jobs/{run}/logs"
        return CheckOutput(
            self._transport.read_log(path) if kind == "job" else "",
            tuple(
                Annotation(note.path, note.start_line, note.message)
                for note in notes
                # Actions puts a step's exit code on the folder of the workflows.
                if note.annotation_level == "failure" and note.message and note.path != ".github"
            ),
        )

    def is_required(self, base: str, name: str) -> bool:
        """Return whether the branch `base` requires the check `name`."""
        return any(requirement.context == name for requirement in self._requirements(base))

    def merge_rules(self, base: str, methods: list[MergeMethod]) -> MergeRules:
        """Return the rules for a merge into `base`, in a repository that allows `methods`."""
        rules, classic = self.rules(base), self._protection(base)
        for rule in rules:
            if rule.parameters and (allowed := rule.parameters.allowed_merge_methods):
                methods = [method for method in methods if method in allowed]
        types = {rule.type for rule in rules}
        return MergeRules(
            tuple(methods),
            "required_linear_history" in types or classic.required_linear_history.enabled,
            "required_signatures" in types or classic.required_signatures.enabled,
            "merge_queue" in types,
        )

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

    def _protection(self, base: str) -> _Protection:
        path = f"{self._root}/branches/{segment(base)}"
        return self._transport.send("GET", path, "Contents: read").read(_GitHubBranch).protection

    def _requirements(self, base: str) -> list[_Requirement]:
        found: list[_Requirement] = []
        classic = self._protection(base).required_status_checks
        if classic and classic.enforcement_level != "off":
            found += classic.checks or [_Requirement(context=name) for name in classic.contexts]
        for rule in self.rules(base):
            if rule.type == "required_status_checks" and rule.parameters:
                found += rule.parameters.required_status_checks
        return found

    def _statuses(self, commit: str) -> list[_GitHubStatus]:
        url = self._transport.url(f"{self._root}/commits/{segment(commit)}/status")
        latest = list_by_links(
            self._transport, url, "Commit statuses: read", lambda r: r.read(_Statuses).statuses
        )
        return list(latest)

    def _runs(self, commit: str) -> list[_Run]:
        url = self._transport.url(f"{self._root}/commits/{segment(commit)}/check-runs")
        return list(
            list_by_links(self._transport, url, "Checks: read", lambda r: r.read(_Runs).check_runs)
        )


def _worst(states: list[CheckState]) -> CheckState:
    if "failure" in states:
        return "failure"
    return "pending" if "pending" in states else "success"
