"""What is set up for a trial: its nodes, its repository, and what can break around them."""

import secrets
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.config.paths import StateFolder
from tests.crash import plans
from tests.crash.disk import SmallDisk
from tests.crash.node import Node
from tests.support.forges.github_rig import GitHubRig
from tests.support.postgres import PostgresServer
from tests.support.project import Project

LEASE = 3


@dataclass
class Deployment:
    folder: Path
    disk: SmallDisk
    project: Project
    # Where merges land.
    origin: Project
    token: str = field(default_factory=secrets.token_hex)
    # The first serves the API.
    nodes: list = field(default_factory=list)
    forge: GitHubRig | None = None
    postgres: PostgresServer | None = None

    def configure(self, workspace, **options):
        # Kills come so thick that the usual three starts of a job would escalate most sprints.
        patient = {"max_attempts": 30, "retry_delay": 0.2, "lease": LEASE, "stack": True}
        text = plans.configuration(workspace, plans.UNTIDY_WORK, **patient, **options)
        (self.folder / "config.yaml").write_text(text)

    def add(self, name, *argv, **variables):
        home = self.disk.path / name
        (home / "tmp").mkdir(parents=True)
        env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "AILANG_STATE_DIR": str(home / "state"),
            "AILANG_CONFIG": str(self.folder / "config.yaml"),
            "COORDINATOR_API_KEY": self.token,
        }
        command = ["coordinator", *argv, "--json"]
        self.nodes.append(Node(name, command, env | variables, self.folder))

    def state(self, node):
        return StateFolder(self.disk.path / node.name / "state/sprint-coordinator")


def _deployment(folder, stack):
    disk = stack.enter_context(closing(SmallDisk(folder / "disk")))
    project = plans.create_project(folder / "project")
    return Deployment(folder, disk, project, project)


def local(folder, stack):
    deployment = _deployment(folder, stack)
    deployment.configure(str(deployment.project.path))
    deployment.add("daemon", "start", "--port", "0")
    return deployment


def github(folder, stack):
    deployment = _deployment(folder, stack)
    forge = deployment.forge = stack.enter_context(closing(GitHubRig(folder / "github")))
    forge.server.limit = 10**9
    forge.seed(deployment.project)
    deployment.origin = Project(forge.repository.bare.path)
    place = {"type": "github", "url": forge.url, "repo": forge.repo}
    deployment.configure(
        str(deployment.project.path),
        forge=place | {"approvers": ["maintainer"], "poll_interval": 1},
    )
    deployment.add("daemon", "start", "--port", "0", GITHUB_TOKEN=forge.token)
    return deployment


def postgres(folder, stack):
    deployment = _deployment(folder, stack)
    deployment.postgres = stack.enter_context(closing(PostgresServer()))
    deployment.origin, url = plans.as_remote(deployment.project)
    deployment.configure(url)
    database = {"AILANG_DATABASE_URL": deployment.postgres.create()}
    deployment.add("daemon", "start", "--port", "0", "--workers", "0", **database)
    for name in ("worker-1", "worker-2"):
        deployment.add(name, "worker", **database)
    return deployment


SCENARIOS = {"postgres": postgres, "github": github, "local": local}
