"""A fresh repository on the real Gitea."""

import http.client
import itertools
import subprocess
import time
from contextlib import closing

from tests.support.forges.gitea_server import ORGANISATION
from tests.support.forges.proxy import Response, wait_for
from tests.support.forges.rig import Person, Rig, SeenComment, SeenIssue, SeenPull, SeenStatus

_NUMBERS = itertools.count(1)
_VERDICTS = {
    "approve": "APPROVED",
    "request_changes": "REQUEST_CHANGES",
    "comment": "COMMENT",
    "pending": "PENDING",
}
_EVENTS = ["create", "delete", "push", "issues", "issue_comment", "pull_request", "status"]


class GiteaRig(Rig):
    """A new repository on a `GiteaServer`."""

    type = "gitea"

    def __init__(self, server):
        self.server = server
        name = f"widgets-{next(_NUMBERS)}"
        server.call("owner", "POST", f"/orgs/{ORGANISATION}/repos", {"name": name, "private": True})
        self.current_name = f"{ORGANISATION}/{name}"
        self._hooks = []
        super().__init__(self.current_name, server.tokens["bot"], self._forward)
        # This hook only guards refs/pull, and would start Gitea's large program for every ref.
        (self._folder / "hooks/update").unlink()

    def close(self):
        # A late delivery could reach a port that the next test has taken.
        for hook in self._hooks:
            self.call("owner", "DELETE", f"/hooks/{hook}")
        super().close()

    def call(self, who, method, path, body=None):
        return self.server.call(who, method, f"/repos/{self.current_name}{path}", body)

    def listing(self, path, **query):
        return self.server.listing(f"/repos/{self.current_name}{path}", **query)

    def remote(self, name):
        header = f"http.extraHeader=Authorization: token {self.token_of(name)}"
        return ["-c", header], f"{self.server.url}/{self.current_name}.git"

    def seed(self, project, *branches):
        super().seed(project, *branches)
        wait_for(lambda: not self.call("owner", "GET", "")["empty"], "Gitea to notice the push")

    def person(self, name):
        return GiteaPerson(self, name)

    def token_of(self, name):
        return self.server.tokens[name]

    def issue_token(self):
        return self.server.issue_token("bot")

    def expire(self, token):
        self.server.delete_token(token)

    def head(self, branch):
        command = ["git", "--git-dir", self._folder, "rev-parse", "-q", "--verify"]
        done = subprocess.run([*command, f"refs/heads/{branch}"], capture_output=True, text=True)
        return done.stdout.strip() or None

    def protect(self, branch, checks=(), reviews=0, *, strict=False):
        rule = {
            "rule_name": branch,
            "enable_status_check": bool(checks),
            "status_check_contexts": list(checks),
            "required_approvals": reviews,
            "block_on_outdated_branch": strict,
        }
        self.call("owner", "POST", "/branch_protections", rule)

    def allow_only(self, *methods):
        names = {"merge": "merge_commits", "squash": "squash_merge", "rebase": "rebase"}
        allowed = {f"allow_{name}": method in methods for method, name in names.items()}
        self.call("owner", "PATCH", "", {"has_pull_requests": True, **allowed})

    def enable_actions(self):
        self.call("owner", "PATCH", "", {"has_actions": True})

    def rename(self, name):
        fields = {"name": f"{name}-{next(_NUMBERS)}"}
        self.current_name = self.call("owner", "PATCH", "", fields)["full_name"]

    def settle(self, number, conflict=False):
        path = f"/pulls/{number}"
        head = self.call("owner", "GET", path)["head"]["sha"]

        def push_noticed():
            events = self.call("owner", "GET", f"/issues/{number}/timeline") or []
            pushes = [event["body"] for event in events if event["type"] == "pull_push"]
            return not pushes or head in pushes[-1]

        # Until then, `mergeable` is about the commit before.
        wait_for(push_noticed, "Gitea to notice the push")
        wait_for(lambda: self.call("owner", "GET", path)["mergeable"] != conflict, "the check")

    def pulls(self):
        return [_seen(pull) for pull in self.listing("/pulls", state="all", sort="oldest")]

    def pull(self, number):
        return _seen(self.call("owner", "GET", f"/pulls/{number}"))

    def issue(self, number):
        issue = self.call("owner", "GET", f"/issues/{number}")
        return SeenIssue(issue["state"], issue["html_url"])

    def make_public(self):
        self.call("owner", "PATCH", "", {"private": False})

    def next_second(self):
        second = int(time.time())
        wait_for(lambda: int(time.time()) > second, "the next second")

    def labels(self, number):
        return {label["name"] for label in self.call("owner", "GET", f"/issues/{number}/labels")}

    def defined_labels(self):
        return sorted((label["name"], label["color"]) for label in self.listing("/labels"))

    def comments(self, number):
        listed = self.call("owner", "GET", f"/issues/{number}/comments")
        return [SeenComment(c["id"], c["user"]["login"], c["body"]) for c in listed]

    def statuses(self, commit):
        listed = self.listing(f"/commits/{commit}/statuses", sort="highestindex")
        return {
            s["context"]: SeenStatus(s["status"], s["description"], s["target_url"] or None)
            for s in sorted(listed, key=lambda status: status["id"])
        }

    def rendered(self, markdown):
        """Return the HTML that Gitea makes of a comment in this repository."""
        fields = {"Text": markdown, "Mode": "comment", "Context": f"/{self.current_name}"}
        response = self.server.send("owner", "POST", f"/repos/{self.current_name}/markup", fields)
        return response.raise_for_status().text

    def add_webhook(self, url, secret, form=False):
        config = {"url": url, "secret": secret, "content_type": "form" if form else "json"}
        fields = {"type": "gitea", "active": True, "events": _EVENTS, "config": config}
        self._hooks.append(self.call("owner", "POST", "/hooks", fields)["id"])

    @property
    def _folder(self):
        return self.server.folder / "repositories" / f"{self.current_name}.git"

    def _forward(self, request):
        headers = {k: v for k, v in request.headers.items() if k != "transfer-encoding"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.port, 60)) as connection:
            connection.request(request.method, request.path, request.body or None, headers)
            reply = connection.getresponse()
            return Response(reply.status, reply.read(), dict(reply.getheaders()))


def _seen(pull):
    return SeenPull(
        pull["number"],
        "merged" if pull["merged"] else pull["state"],
        pull["head"]["label"],
        pull["base"]["ref"],
        pull["title"],
        pull["body"],
        pull["merge_commit_sha"],
        (pull["merged_by"] or {}).get("login"),
    )


class GiteaPerson(Person):
    """A user who acts through Gitea's API."""

    def _call(self, method, path, body=None):
        return self.rig.call(self.name, method, path, body)

    def _label_id(self, name):
        return next((x["id"] for x in self.rig.listing("/labels") if x["name"] == name), None)

    def open_pull(self, branch, base="main"):
        return self._call("POST", "/pulls", {"head": branch, "base": base, "title": branch})[
            "number"
        ]

    def open_pull_from_fork(self, branch, base="main"):
        self._call("POST", "/forks", {})
        return self.open_pull(f"{self.name}:{branch}", base)

    def open_issue(self, title, body=""):
        return self._call("POST", "/issues", {"title": title, "body": body})["number"]

    def edit_issue(self, number, **fields):
        self._call("PATCH", f"/issues/{number}", fields)

    def delete_issue(self, number):
        self._call("DELETE", f"/issues/{number}")

    def block(self, number, blocker):
        owner, _, repo = self.rig.current_name.partition("/")
        fields = {"owner": owner, "repo": repo, "index": blocker}
        self._call("POST", f"/issues/{number}/dependencies", fields)

    def edit_comment(self, comment_id, body):
        self._call("PATCH", f"/issues/comments/{comment_id}", {"body": body})

    def label(self, number, name):
        fields = {"name": name, "color": "#ededed"}
        label = self._label_id(name) or self._call("POST", "/labels", fields)["id"]
        self._call("POST", f"/issues/{number}/labels", {"labels": [label]})

    def unlabel(self, number, name):
        self._call("DELETE", f"/issues/{number}/labels/{self._label_id(name)}")

    def delete_label(self, name):
        self._call("DELETE", f"/labels/{self._label_id(name)}")

    def comment(self, number, body):
        return self._call("POST", f"/issues/{number}/comments", {"body": body})["id"]

    def delete_comment(self, comment_id):
        self._call("DELETE", f"/issues/comments/{comment_id}")

    def review(self, number, body="", verdict="comment", inline=()):
        comments = [{"path": f, "new_position": line, "body": text} for f, line, text in inline]
        fields = {"body": body, "event": _VERDICTS[verdict], "comments": comments}
        self._call("POST", f"/pulls/{number}/reviews", fields)

    def merge(self, number, method="merge"):
        def merged():
            path = f"/repos/{self.rig.current_name}/pulls/{number}/merge"
            response = self.rig.server.send(self.name, "POST", path, {"Do": method})
            assert response.is_success or "try again later" in response.text, response.text
            return response.is_success

        wait_for(merged, "Gitea to merge")
        return self.rig.pull(number).merge_commit

    def close(self, number):
        self._set_state(number, "closed")

    def reopen(self, number):
        self._set_state(number, "open")

    def _set_state(self, number, state):
        kind = "pulls" if self._call("GET", f"/issues/{number}")["pull_request"] else "issues"
        self._call("PATCH", f"/{kind}/{number}", {"state": state})

    def retarget(self, number, base):
        self._call("PATCH", f"/pulls/{number}", {"base": base})

    def report_check(self, commit, name, state):
        self._call("POST", f"/statuses/{commit}", {"context": name, "state": state})
