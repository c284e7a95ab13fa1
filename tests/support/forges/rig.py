"""The interface through which a test inspects and changes a repository on any forge."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from tests.support.forges.proxy import ForgeProxy

PEOPLE = ("maintainer", "stranger", "bot")


class SeenPull(NamedTuple):
    """A pull request as the forge shows it."""

    number: int
    # open, closed or merged
    state: str
    branch: str
    base: str
    title: str
    body: str
    merge_commit: str | None
    merged_by: str | None


class SeenIssue(NamedTuple):
    """An issue as the forge shows it."""

    # open or closed
    state: str
    url: str


class SeenComment(NamedTuple):
    """A comment as the forge shows it."""

    id: int
    author: str
    body: str


class SeenStatus(NamedTuple):
    """A commit status as the forge shows it."""

    state: str
    description: str
    url: str | None


class Rig(ABC):
    """A private repository on a forge. Only the product's requests pass through the proxy."""

    type: str

    def __init__(self, repo, token, backend):
        self.repo = repo
        self.token = token
        self.proxy = ForgeProxy(backend)
        self.url = self.proxy.url
        self.requests = self.proxy.requests
        self.fail = self.proxy.fail
        self.recover = self.proxy.recover

    @property
    def before(self):
        """Called with the method and path of each request, before the forge sees it."""
        return self.proxy.before

    @before.setter
    def before(self, callback):
        self.proxy.before = callback

    def close(self):
        self.proxy.close()

    def seed(self, project, *branches):
        """Push the project's main, and any other branches in the same push."""
        self.person("maintainer").push(project, "main", *branches)

    def fetch(self, project):
        """Fetch each branch into the project, as `forge/<branch>`."""
        options, remote = self.remote("maintainer")
        project.git(*options, "fetch", "-q", "-p", remote, "+refs/heads/*:refs/remotes/forge/*")

    def pull(self, number):
        return next(pull for pull in self.pulls() if pull.number == number)

    @abstractmethod
    def remote(self, name):
        """Return git's options and the address for this person's own pushes."""

    @abstractmethod
    def person(self, name):
        """Return one of PEOPLE, who can all write, or `owner`, who is an admin."""

    @abstractmethod
    def token_of(self, name):
        """Return a user's token. The user `reader` cannot write."""

    @abstractmethod
    def issue_token(self):
        """Return a new token of the bot's."""

    @abstractmethod
    def expire(self, token):
        """End a token that `issue_token` gave."""

    @abstractmethod
    def head(self, branch):
        """Return a branch's commit, or None if there is no such branch."""

    @abstractmethod
    def protect(self, branch, checks=(), reviews=0, *, strict=False):
        """Require checks and reviews on a branch, and refuse direct pushes to it.

        With `strict`, a pull request must be up to date with it.
        """

    @abstractmethod
    def allow_only(self, *methods):
        """Allow only these merge methods."""

    @abstractmethod
    def rename(self, name):
        """Rename the repository. `repo` keeps the old name, which now redirects."""

    @abstractmethod
    def settle(self, number, conflict=False):
        """Wait until the forge knows that the pull request has no conflict, or has one."""

    @abstractmethod
    def pulls(self):
        """Return each pull request as a SeenPull, oldest first."""

    @abstractmethod
    def issue(self, number):
        """Return an issue as a SeenIssue."""

    @abstractmethod
    def make_public(self):
        """Let anyone read the repository."""

    @abstractmethod
    def next_second(self):
        """Return once the forge's clock, which counts whole seconds, has moved on."""

    @abstractmethod
    def labels(self, number):
        """Return the set of label names on a pull request or an issue."""

    @abstractmethod
    def defined_labels(self):
        """Return the repository's labels, as a list of names with their colours."""

    @abstractmethod
    def comments(self, number):
        """Return each comment on a pull request as a SeenComment, oldest first."""

    @abstractmethod
    def statuses(self, commit):
        """Return a commit's latest SeenStatus for each context."""

    @abstractmethod
    def add_webhook(self, url, secret, form=False):
        """Deliver all events to `url`, signed and in the background."""


class Person(ABC):
    """A user of the forge, and what they can do there."""

    def __init__(self, rig, name):
        self.rig = rig
        self.name = name

    def push(self, project, *refspecs):
        """Push from the project. `+branch` forces, and `:branch` deletes."""
        options, remote = self.rig.remote(self.name)
        project.git(*options, "push", "-q", remote, *refspecs)

    @abstractmethod
    def open_pull(self, branch, base="main"):
        """Open a pull request, and return its number."""

    @abstractmethod
    def open_pull_from_fork(self, branch, base="main"):
        """Fork the repository, open a pull request from the fork, and return its number."""

    @abstractmethod
    def open_issue(self, title, body=""):
        """Open an issue, and return its number. Labels, comments and closing work on it too."""

    @abstractmethod
    def edit_issue(self, number, **fields):
        """Change an issue's `title` or `body`."""

    @abstractmethod
    def delete_issue(self, number): ...

    @abstractmethod
    def block(self, number, blocker):
        """Make an issue depend on another."""

    @abstractmethod
    def edit_comment(self, comment_id, body): ...

    @abstractmethod
    def label(self, number, name):
        """Add a label to a pull request. It is created if the repository lacks it."""

    @abstractmethod
    def unlabel(self, number, name): ...

    @abstractmethod
    def delete_label(self, name):
        """Delete a label from the repository."""

    @abstractmethod
    def comment(self, number, body):
        """Comment on a pull request, and return the comment's id."""

    @abstractmethod
    def delete_comment(self, comment_id): ...

    @abstractmethod
    def review(self, number, body="", verdict="comment", inline=()):
        """Review a pull request. As on any forge, its author can only comment.

        `verdict` is approve, request_changes, comment or pending. Each item of `inline` is a file,
        a line and a text.
        """

    @abstractmethod
    def merge(self, number, method="merge"):
        """Merge a pull request, and return the resulting commit."""

    @abstractmethod
    def close(self, number): ...

    @abstractmethod
    def reopen(self, number): ...

    @abstractmethod
    def retarget(self, number, base): ...

    @abstractmethod
    def report_check(self, commit, name, state):
        """Report a check as pending, success, failure or skipped.

        It is a check run on GitHub, and a status on Gitea.
        """
