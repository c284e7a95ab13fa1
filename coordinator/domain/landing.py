"""What a sprint remembers on its way to the base: its approval, its parent, and what delays it."""

from typing import Literal

from coordinator.domain.report import Value


class Approval(Value):
    """Who approved which commit, and when. `override` means against the evaluator's verdict."""

    by: str
    at: str
    commit: str | None
    override: bool
    # The commit that the person saw, if `commit` has the same own lines on a newer base.
    carried_from: str | None = None

    def carried_to(self, commit: str | None) -> "Approval":
        seen = self.carried_from or self.commit
        return self.model_copy(update={"commit": commit, "carried_from": seen})


MergeWaitKind = Literal["checks", "refusal", "outage", "parent", "turn", "red_base"]


class MergeWait(Value):
    """What a merge has been waiting for, and since when."""

    kind: MergeWaitKind
    since: float
    # It has lasted long enough for a person to be notified.
    long: bool = False
    # For `red_base`, the commit on which the tests fail.
    base: str | None = None


class Parent(Value):
    """The sprint on whose passed work another one is stacked."""

    sprint_id: str
    branch: str
    # Each commit with which it has passed, oldest first.
    commits: tuple[str, ...]
    # The branches of the parents that the sprint had before this one.
    earlier_branches: tuple[str, ...] = ()
    state: Literal["open", "merged", "cancelled"] = "open"
    merged_commit: str | None = None

    @property
    def commit(self) -> str:
        return self.commits[-1]
