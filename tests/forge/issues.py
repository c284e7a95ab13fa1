"""A team whose work comes from issues, for tests that read as a conversation."""

from coordinator.domain.plan import PlanState
from coordinator.store import plans
from tests.support import planning
from tests.support.daemon import eventually
from tests.support.project import GOOD

READY, WAITS, APPROVED = "agent-ready", "needs-sprint-approval", "sprint-approved"
REVISION, STUCK = "needs-revision", "needs-human-review"


class IssueTeam:
    """A `Team` with a script planner, and a stranger who opens issues."""

    def __init__(self, team):
        self.team, self.world, self.forge = team, team.world, team.forge
        self.maintainer, self.stranger = team.maintainer, team.forge.person("stranger")
        self.go_on = team.go_on

    def configure(self, *rounds, planner=None, options=None, **forge):
        """The executor writes each of `rounds` to calc.py in turn. `planner=False` leaves none."""
        world, files = self.world, ({"calc.py": code} for code in rounds or [GOOD])
        executor = world.replaying(*files, then=planning.CLAIM)
        planner = planning.planner(world) if planner is None else planner
        more = {"planner": planner, **(options or {})}
        self.team.configure(executor, more, **({"issue_label": READY} | forge))

    def labelled(self, body="Please add `double`."):
        """Open an issue as the stranger, label it as the approver, and return its number."""
        number = self.stranger.open_issue("Doubling", body)
        self.maintainer.label(number, READY)
        return number

    def planned(self, **configuration):
        """Take an issue to its posted plan, and return its number."""
        self.configure(**configuration)
        number = self.labelled()
        self.go_on()
        assert self.forge.labels(number) == {READY, WAITS}, self.plans()
        return number

    def poll(self, seconds=0):
        """Follow the forge, but run no agent."""
        self.world.skip(seconds)
        self.world.publish()

    def relabel(self, number, label=READY):
        self.maintainer.unlabel(number, label)
        self.maintainer.label(number, label)

    def plans(self):
        with self.world.ctx.db.read() as tx:
            return [record.plan for record in plans.listing(tx, list(PlanState))]

    def plan(self):
        (plan,) = self.plans()
        return plan

    def sprint_count(self):
        return self.world.get("/api/sprints")["count"]

    def own_comments(self, number):
        return [comment for comment in self.forge.comments(number) if comment.author == "bot"]

    def comment(self, number):
        """Return the text of the coordinator's one comment."""
        (comment,) = self.own_comments(number)
        return comment.body

    def prompt(self, plan_id="issue-1"):
        """Return the planner's last prompt for a first draft."""
        return (self.world.folder / "prompts" / f"{plan_id}-1").read_text()

    def merge(self, sprint_id="issue-1"):
        """Approve a sprint's pull request, and wait for its merge."""
        number = self.team.number(sprint_id)
        assert self.world.sprint(sprint_id)["state"] == "awaiting_approval"
        self.team.approve(number)
        eventually(lambda: self.go_on(5) or self.world.sprint(sprint_id)["state"] == "merged")
        return number
