"""A private repository on a forge, as a test sees it. Only the product goes through the front."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from tests.support.forges.front import Front

PEOPLE = ("maintainer", "stranger", "bot")


class SeenPull(NamedTuple):
    number: int
    # open, closed or merged
    state: str
    branch: str
    base: str
    title: str
    body: str
    merge_commit: str | None
    merged_by: str | None


class SeenComment(NamedTuple):
    id: int
    author: str
    body: str


class SeenStatus(NamedTuple):
    state: str
    description: str
    url: str | None


class Rig(ABC):
    type: str

    def __init__(self, repo, token, backend):
        self.repo = repo
        self.token = token
        self.front = Front(backend)
        self.url = self.front.url
        self.requests = self.front.requests
        self.fail = self.front.fail
        self.recover = self.front.recover

    @property
    def before(self):
        """Called with the method and path of each request, before the forge sees it."""
        return self.front.before

    @before.setter
    def before(self, callback):
        self.front.before = callback

    def close(self):
        self.front.close()

    def seed(self, project, *branches):
        """The project's main, and any other branches in the same push."""
        self.person("maintainer").push(project, "main", *branches)

    def fetch(self, project):
        """Each branch, as `forge/<branch>` in the project."""
        options, remote = self.remote("maintainer")
        project.git(*options, "fetch", "-q", "-p", remote, "+refs/heads/*:refs/remotes/forge/*")

    def pull(self, number):
        return next(pull for pull in self.pulls() if pull.number == number)

    @abstractmethod
    def remote(self, name):
        """Git's options and the address for this person's own pushes."""

    @abstractmethod
    def person(self, name):
        """One of PEOPLE, who can all write, or `owner`, who is an admin."""

    @abstractmethod
    def token_of(self, name):
        """Also for `reader`, who cannot write."""

    @abstractmethod
    def head(self, branch):
        """None if there is no such branch."""

    @abstractmethod
    def protect(self, branch, checks=(), reviews=0):
        """Also refuses direct pushes to it."""

    @abstractmethod
    def allow_only(self, *methods):
        """The merge methods."""

    @abstractmethod
    def rename(self, name):
        """The repository. `repo` keeps the old name, which now redirects."""

    @abstractmethod
    def settle(self, number, conflict=False):
        """Wait until the forge knows that the pull request has no conflict, or has one."""

    @abstractmethod
    def pulls(self):
        """Each as a SeenPull, oldest first."""

    @abstractmethod
    def labels(self, number):
        """A set of names."""

    @abstractmethod
    def defined_labels(self):
        """The repository's, as a list of names with their colours."""

    @abstractmethod
    def comments(self, number):
        """Each as a SeenComment, oldest first."""

    @abstractmethod
    def statuses(self, commit):
        """The latest SeenStatus by context."""

    @abstractmethod
    def add_webhook(self, url, secret, form=False):
        """All events are delivered there, signed and in the background."""


class Person(ABC):
    def __init__(self, rig, name):
        self.rig = rig
        self.name = name

    def push(self, project, *refspecs):
        """`+branch` forces, and `:branch` deletes."""
        options, remote = self.rig.remote(self.name)
        project.git(*options, "push", "-q", remote, *refspecs)

    @abstractmethod
    def open_pull(self, branch, base="main"):
        """Returns its number."""

    @abstractmethod
    def open_pull_from_fork(self, branch, base="main"):
        """Forks the repository with its branches, and returns the number."""

    @abstractmethod
    def label(self, number, name):
        """Creates the label if the repository lacks it."""

    @abstractmethod
    def unlabel(self, number, name): ...

    @abstractmethod
    def delete_label(self, name):
        """From the repository."""

    @abstractmethod
    def comment(self, number, body):
        """Returns its id."""

    @abstractmethod
    def delete_comment(self, comment_id): ...

    @abstractmethod
    def review(self, number, body="", verdict="comment", inline=()):
        """`verdict` is approve, request_changes, comment or pending. `inline` holds file, line and
        text. As on any forge, the author of the pull request can only comment."""

    @abstractmethod
    def merge(self, number, method="merge"):
        """Returns the resulting commit."""

    @abstractmethod
    def close(self, number): ...

    @abstractmethod
    def reopen(self, number): ...

    @abstractmethod
    def retarget(self, number, base): ...

    @abstractmethod
    def report_check(self, commit, name, state):
        """pending, success, failure or skipped. A check run on GitHub, and a status on Gitea."""
