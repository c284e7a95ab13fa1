"""What follows for a sprint when a person corrects its acceptance tests, or lets them change."""

from dataclasses import dataclass

from coordinator.domain import machine
from coordinator.domain.acceptance import AcceptanceFile, names_of_tests
from coordinator.domain.contract import Contract
from coordinator.domain.report import Finding
from coordinator.domain.sprint import Sprint, State
from coordinator.service.context import Context
from coordinator.store import sprints


@dataclass(frozen=True)
class Correction:
    """The acceptance files that one retry corrects. The default corrects none."""

    files: tuple[AcceptanceFile, ...] = ()
    # Those among them whose visible text is new, and not only their held-out variant.
    changes_the_branch: tuple[AcceptanceFile, ...] = ()
    # The paths that the executor may now change.
    released: tuple[str, ...] = ()
    # The names of all the sprint's acceptance tests, unless the retry leaves them alone.
    test_names: tuple[str, ...] | None = None

    @classmethod
    def between(cls, ctx: Context, sprint: Sprint, after: Contract) -> "Correction":
        """Compare the sprint's stored contract with the one that a retry is about to store."""
        with ctx.db.read() as tx:
            before = sprints.contract(tx, sprint.sprint_id)[0]
        pairs = [p for p in zip(before.acceptance, after.acceptance, strict=True) if p[0] != p[1]]
        if pairs and (sprint.resume is not State.IMPLEMENTING):
            why = "It waits for a step that could not run. `retry` that first, or `reject` it."
            raise machine.refusal(sprint, why)
        released = tuple(
            file.path
            for file in after.acceptance
            if after.releases(file.path) and not before.releases(file.path)
        )
        return cls(
            tuple(new for _, new in pairs),
            tuple(new for old, new in pairs if old.text != new.text),
            released,
            names_of_tests(after.acceptance) if pairs or released else None,
        )

    def lost_rounds(self, sprint: Sprint) -> tuple[int, ...]:
        """Return the numbers of the rounds that a wrong test cost, and that were not given back."""
        paths = {*self.released, *(file.path for file in self.files)}
        # A failure names the test's file, also when the mistake is in its data or its helper.
        is_shared = any(not file.tests for file in self.files)
        return tuple(
            outcome.number
            for outcome in sprint.rounds
            if outcome.number not in sprint.rounds_given_back
            and any(is_shared or path in paths for path in outcome.failed_acceptance_files)
        )

    def guidance(self, sprint: Sprint, by: str) -> tuple[Finding, ...]:
        """Return what the executor is told about each corrected file."""
        is_external = sprint.route.executor.kind == "external"
        return tuple(
            Finding(
                file=file.path,
                category="review",
                issue=f"{by} has corrected these acceptance tests.",
                suggestion=f"Commit this in their place, and make it pass:\n{file.text}"
                if is_external
                else "The correction is on your branch. Make it pass.",
            )
            for file in self.changes_the_branch
        )
