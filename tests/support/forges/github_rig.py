"""A fresh repository on the fake GitHub."""

import hmac
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from urllib.parse import urlencode

import httpx

from tests.support.forges.github_operations import show_issue, show_pull
from tests.support.forges.github_server import GitHubServer
from tests.support.forges.github_state import ACTIONS_APP, Protection, Pull, Repository, now, user
from tests.support.forges.proxy import ForgeProxy, Response
from tests.support.forges.rig import Person, Rig, SeenComment, SeenIssue, SeenPull, SeenStatus

_VERDICTS = {
    "approve": "APPROVED",
    "request_changes": "CHANGES_REQUESTED",
    "comment": "COMMENTED",
    "pending": "PENDING",
}


def locked(method):
    @wraps(method)
    def run(self, *args, **options):
        with self.repository.lock:
            return method(self, *args, **options)

    return run


class GitHubRig(Rig):
    """A new fake GitHub with one repository."""

    type = "github"

    def __init__(self, folder):
        self.repository = Repository("acme/widgets", folder, self._announce)
        self.server = GitHubServer(self.repository)
        self._hooks = []
        self._storage = None
        # The headers of each request for a log, which GitHub stores at another origin.
        self.log_downloads = []
        self._deliveries = ThreadPoolExecutor(1)
        super().__init__(self.repository.name, self.server.tokens["bot"], self.server)

    @property
    def spent(self):
        """The number of requests so far that count against GitHub's hourly limit."""
        return self.server.spent

    def close(self):
        with self.repository.lock:
            self._hooks.clear()
        self._deliveries.shutdown(cancel_futures=True)
        if self._storage:
            self._storage.close()
        super().close()

    def remote(self, name):
        return [], str(self.repository.bare.path)

    def person(self, name):
        return GitHubPerson(self, name)

    def token_of(self, name):
        """Return a token. Those of `app` and `other-app` are of installations, not users."""
        return self.server.tokens[name]

    def issue_token(self):
        self.server.issued.add(token := f"fake_{uuid.uuid4().hex}")
        return token

    def expire(self, token):
        self.server.issued.remove(token)

    @locked
    def fail_job(self, commit, name, log, annotations=()):
        """Report a failed job of Actions. An annotation is a file, a line, a level and a text."""

        def serve(request):
            self.log_downloads.append(request.headers)
            return Response(200, log.encode())

        self._storage = self._storage or ForgeProxy(serve)
        self._storage.backend = serve
        run = self.repository.report_run(commit, name, "failure", ACTIONS_APP)
        self.repository.log_links[run] = f"{self._storage.url}/logs/{run}?signature=1"
        keys = ("path", "start_line", "annotation_level", "message")
        self.repository.annotations[run] = [dict(zip(keys, a, strict=True)) for a in annotations]

    @locked
    def advance_queue(self):
        """Let the merge queue do what it can. Return the commits that it is then checking."""
        self.repository.queue.advance()
        return self.repository.queue.commits

    @locked
    def head(self, branch):
        return self.repository.branches.get(branch)

    @locked
    def protect(
        self,
        branch,
        checks=(),
        reviews=0,
        *,
        ruleset=False,
        merge_queue=False,
        strict=False,
        app=None,
        rules=(),
    ):
        protections = self.repository.protections
        required = dict.fromkeys(checks, app)
        protection = Protection(required, reviews, ruleset, merge_queue, strict, rules)
        protections[branch].append(protection)
        self.repository.bare.refuse_pushes([name for name, some in protections.items() if some])

    def allow_only(self, *methods):
        self.repository.methods = set(methods)

    @locked
    def rename(self, name):
        self.server.former_names.add(self.repository.name)
        self.repository.name = f"acme/{name}"

    def settle(self, number, conflict=False):
        self.repository.checking = False

    @locked
    def open_many(self, branches, commit=None, base="main"):
        """Open a pull request by the bot for each branch, at one commit. Return their numbers."""
        repository = self.repository
        tip = repository.branches[base]
        commit = commit or repository.bare.git(
            "commit-tree", f"{tip}^{{tree}}", "-p", tip, text="Work"
        )
        numbered = {next(repository.numbers): name for name in branches}
        refs = [ref for n, name in numbered.items() for ref in (f"heads/{name}", f"pull/{n}/head")]
        repository.bare.set_refs({f"refs/{ref}": commit for ref in refs})
        repository.notice_pushes()
        for number, name in numbered.items():
            repository.pulls[number] = Pull(number, "bot", name, base, commit, name, "")
        return list(numbered)

    @locked
    def pulls(self):
        return [
            SeenPull(
                p.number,
                "merged" if p.merged_at else p.state,
                p.branch,
                p.base,
                p.title,
                p.body,
                p.merge_commit,
                p.merged_by,
            )
            for p in self.repository.pulls.values()
        ]

    @locked
    def issue(self, number):
        shown = show_issue(self.repository, self.repository.issues[number], self.url)
        return SeenIssue(shown["state"], shown["html_url"])

    def make_public(self):
        """Do nothing, since the product reads nothing from GitHub without its token."""

    @locked
    def next_second(self):
        self.repository.ahead += 1

    @locked
    def labels(self, number):
        return {label["name"] for label in self.repository.issue_or_pull(number).labels}

    @locked
    def defined_labels(self):
        return sorted((label["name"], label["color"]) for label in self.repository.labels.values())

    @locked
    def comments(self, number):
        listed = self.repository.issue_or_pull(number).comments
        return [SeenComment(c["id"], c["user"]["login"], c["body"]) for c in listed]

    @locked
    def statuses(self, commit):
        return {
            context: SeenStatus(s["state"], s["description"], s["target_url"])
            for context, s in self.repository.statuses[commit].items()
        }

    def add_webhook(self, url, secret, form=False):
        self._hooks.append((url, secret, form))

    def _announce(self, event, payload, pull=None):
        payload = payload | {"repository": {"full_name": self.repository.name}}
        if event in ("issues", "issue_comment"):
            payload["issue"] = show_issue(self.repository, pull, self.url)
        elif pull:
            payload["pull_request"] = show_pull(self.repository, pull, self.url)
        for hook in self._hooks:
            self._deliveries.submit(_deliver, *hook, event, json.dumps(payload))


def _deliver(url, secret, form, event, text):
    body = (urlencode({"payload": text}) if form else text).encode()
    headers = {
        "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }
    # GitHub does not try again either. Loopback has no use for the certificates, which load slowly.
    with suppress(httpx.TransportError):
        httpx.post(url, content=body, headers=headers, timeout=10, trust_env=False, verify=False)


class GitHubPerson(Person):
    """A user who changes the fake GitHub's state directly."""

    def __init__(self, rig, name):
        super().__init__(rig, name)
        self.repository = rig.repository

    @locked
    def push(self, project, *refspecs):
        super().push(project, *refspecs)
        self.repository.notice_pushes()

    @locked
    def open_pull(self, branch, base="main"):
        return self.repository.open_pull(self.name, branch, base, branch).number

    @locked
    def open_pull_from_fork(self, branch, base="main"):
        return self.repository.open_pull(self.name, branch, base, branch, fork=True).number

    @locked
    def open_issue(self, title, body=""):
        return self.repository.open_issue(self.name, title, body).number

    @locked
    def edit_issue(self, number, **fields):
        self.repository.edit_issue(self.name, self.repository.issues[number], **fields)

    @locked
    def delete_issue(self, number):
        del self.repository.issues[number]

    @locked
    def block(self, number, blocker):
        self.repository.issues[number].blocked_by.append(self.repository.issues[blocker])

    @locked
    def edit_comment(self, comment_id, body):
        issue, comment = self.repository.find_comment(comment_id)
        comment.update(body=body, updated_at=self.repository.now())
        self.repository.touch(issue, "edited", "issue_comment")

    @locked
    def label(self, number, name):
        self.repository.label(self.name, self.repository.issue_or_pull(number), name)

    @locked
    def unlabel(self, number, name):
        self.repository.unlabel(self.name, self.repository.issue_or_pull(number), name)

    @locked
    def delete_label(self, name):
        label = self.repository.labels.pop(name.lower())
        for pull in self.repository.pulls.values():
            pull.labels = [other for other in pull.labels if other != label]

    @locked
    def comment(self, number, body):
        return self.repository.comment(self.name, self.repository.issue_or_pull(number), body)["id"]

    @locked
    def delete_comment(self, comment_id):
        pull, comment = self.repository.find_comment(comment_id)
        pull.comments.remove(comment)
        self.repository.touch(pull, "deleted", "issue_comment")

    @locked
    def review(self, number, body="", verdict="comment", inline=()):
        pull = self.repository.pull(number)
        assert self.name != pull.author or verdict in ("comment", "pending")
        review = {
            "id": next(self.repository.ids),
            "user": user(self.name),
            "body": body,
            "state": _VERDICTS[verdict],
        }
        pull.reviews.append(review)
        for file, line, text in inline:
            place = {"pull_request_review_id": review["id"], "path": file, "line": line}
            pull.line_comments.append(self.repository.text(self.name, text) | place)
        if verdict != "pending":
            review["submitted_at"] = now()
            self.repository.touch(pull, "submitted", "pull_request_review", review=review)

    @locked
    def merge(self, number, method="merge"):
        return self.repository.merge(self.name, self.repository.pull(number), method)

    @locked
    def enqueue(self, number):
        pull = self.repository.pull(number)
        self.repository.queue.request(self.name, pull, pull.head)

    @locked
    def dequeue(self, number):
        self.repository.queue.remove(self.repository.pull(number), self.name)

    @locked
    def close(self, number):
        self._set_state(number, "closed")

    @locked
    def reopen(self, number):
        self._set_state(number, "open")

    def _set_state(self, number, state):
        if issue := self.repository.issues.get(number):
            self.repository.set_issue_state(self.name, issue, state)
        else:
            self.repository.set_state(self.repository.pull(number), state)

    @locked
    def retarget(self, number, base):
        self.repository.retarget(self.repository.pull(number), base)

    @locked
    def report_check(self, commit, name, state, app=1):
        self.repository.report_run(commit, name, state, app)
