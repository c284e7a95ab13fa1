"""A world whose sprints live on a forge, for tests that read as a conversation."""

from tests.support.daemon import eventually
from tests.support.project import BRANCH, work

NEEDS, APPROVED = "needs-evaluation-approval", "evaluation-approved"
ESCALATED, REVISION = "needs-human-review", "needs-revision"
STATUS = "ailang/evaluation"
SECRET = "the webhook's secret"


class Team:
    def __init__(self, world, project, forge, monkeypatch):
        self.world, self.project, self.forge = world, project, forge
        self.maintainer = forge.person("maintainer")
        monkeypatch.setenv("FORGE_KEY", forge.token)
        monkeypatch.setenv("HOOK", SECRET)

    def options(self, **more):
        forge = self.forge
        place = {"type": forge.type, "url": forge.url, "repo": forge.repo}
        return {**place, "token_env": "FORGE_KEY", "approvers": ["Maintainer"], **more}

    def configure(self, executor=None, options=None, **forge):
        self.forge.seed(self.project)
        self.world.manage(self.project, executor, forge=self.options(**forge), **(options or {}))

    def run(self, *rounds, sprint_id="M-1", **forge):
        """Take a sprint as far as it goes without a person. Returns its pull request's number."""
        self.configure(self.world.replaying(*(rounds or [work()])), **forge)
        self.world.submit(sprint_id)
        self.world.work()
        return self.number(sprint_id)

    def number(self, sprint_id="M-1"):
        return self.world.sprint(sprint_id)["pull_request"]["number"]

    def go_on(self, seconds=0):
        """Let the coordinator do all that is due, also a merge that the forge is not ready for."""
        self.world.tick(seconds)
        self.world.work()

    def until(self, state):
        """For when the forge is still digesting a push, and refuses a merge meanwhile."""
        eventually(lambda: self.go_on(5) or self.world.sprint()["state"] == state)

    def approve(self, number):
        self.forge.settle(number)
        self.maintainer.label(number, APPROVED)
        self.go_on()

    def push(self, files, branch=BRANCH):
        """A colleague's commit on the forge's branch."""
        self.forge.fetch(self.project)
        self.project.git("branch", "-f", "colleague", f"forge/{branch}")
        commit = self.project.push(files, "colleague")
        self.maintainer.push(self.project, f"colleague:{branch}")
        return commit

    def base_files(self):
        self.forge.fetch(self.project)
        return self.project.files("forge/main")

    def verdicts(self, number):
        return [c.body for c in self.forge.comments(number) if " verdict " in c.body.split("\n")[0]]

    def notes(self, number):
        return [c.body for c in self.forge.comments(number) if " label " in c.body.split("\n")[0]]

    def status(self, commit):
        return self.forge.statuses(commit)[STATUS].state
