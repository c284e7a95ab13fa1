"""The fake GitHub's REST operations, each named for its id in the OpenAPI description."""

from tests.support.forges.github_state import APPS, Issue, Refusal, invalid, user
from tests.support.forges.rig import PEOPLE


def show_pull(repository, pull, url):
    own = {"id": 1, "full_name": repository.name}
    head = {"ref": pull.branch, "sha": pull.head, "repo": {"id": 2} if pull.fork else own}
    return {
        "id": 5000 + pull.number,
        "number": pull.number,
        "html_url": f"{url}/{repository.name}/pull/{pull.number}",
        "state": pull.state,
        "draft": pull.draft,
        "title": pull.title,
        "body": pull.body,
        "user": user(pull.author),
        "labels": pull.labels,
        "head": head,
        "base": {"ref": pull.base, "sha": repository.branches.get(pull.base, ""), "repo": own},
        "updated_at": pull.updated_at,
        "merged_at": pull.merged_at,
        # Stands for the trial merge that GitHub shows before the real one.
        "merge_commit_sha": pull.merge_commit or "f" * 40,
    }


def show_issue(repository, issue, url):
    kind = "issues" if isinstance(issue, Issue) else "pull"
    link = f"{url}/{repository.name}/{kind}/{issue.number}"
    return {
        "id": 9000 + issue.number,
        "number": issue.number,
        "html_url": link,
        "state": issue.state,
        "title": issue.title,
        "body": issue.body or None,
        "user": user(issue.author),
        "labels": issue.labels,
        "comments": len(issue.comments),
        "updated_at": issue.updated_at,
    } | ({} if kind == "issues" else {"pull_request": {"html_url": link}})


class Operations:
    """Answers one request. Each method returns its reply without the fields that nobody reads."""

    def __init__(self, repository, url, who, values, query, body):
        self.repository = repository
        self.url = url
        self.who = who
        self.values = values
        self.query = query
        self.body = body
        # An operation sets these if its reply is not a plain success.
        self.status = None
        self.headers = {}

    @property
    def _pull(self):
        return self.repository.pull(self.values["pull_number"])

    @property
    def _issue(self):
        return self.repository.issue_or_pull(self.values["issue_number"])

    def _in_full(self, pull):
        return show_pull(self.repository, pull, self.url) | {
            "merged": bool(pull.merged_at),
            "merged_by": pull.merged_by and user(pull.merged_by),
            "mergeable_state": self.repository.mergeable_state(pull),
        }

    def _protections(self, ruleset):
        return [
            p for p in self.repository.protections[self.values["branch"]] if p.ruleset == ruleset
        ]

    def users_get_authenticated(self):
        if self.who in APPS:
            raise Refusal(403, "Resource not accessible by integration")
        return user(self.who) | {"user_view_type": "private", "business_plus": False}

    def repos_get(self):
        names = {"merge": "merge_commit", "squash": "squash_merge", "rebase": "rebase_merge"}
        allowed = {f"allow_{name}": m in self.repository.methods for m, name in names.items()}
        writes = self.who != "reader"
        rights = {"admin": False, "pull": True, "push": writes}
        return {"permissions": rights} | (allowed if writes else {})

    def issues_list_assignees(self):
        return [user(name) for name in PEOPLE]

    def pulls_list(self):
        owner = self.repository.name.partition("/")[0]
        found = [
            show_pull(self.repository, pull, self.url)
            for pull in self.repository.pulls.values()
            if self.query.get("state", "open") in ("all", pull.state)
            and self.query.get("base") in (None, pull.base)
            and self.query.get("head")
            in (None, f"{pull.author if pull.fork else owner}:{pull.branch}")
        ]
        return found if self.query.get("direction") == "asc" else found[::-1]

    def pulls_get(self):
        return self._in_full(self._pull)

    def pulls_create(self):
        if len(self.body["title"]) > 256:
            raise invalid("title is too long (maximum is 256 characters)")
        fields = [self.body[name] for name in ("head", "base", "title", "body")]
        return self._in_full(self.repository.open_pull(self.who, *fields))

    def pulls_update(self):
        if "base" in self.body:
            self.repository.retarget(self._pull, self.body["base"])
        if "state" in self.body:
            self.repository.set_state(self._pull, self.body["state"])
        return self._in_full(self._pull)

    def pulls_merge(self):
        parts = [self.body.get("commit_title", "Merge"), self.body.get("commit_message", "")]
        method, message = self.body.get("merge_method", "merge"), "\n\n".join(parts)
        commit = self.repository.merge(self.who, self._pull, method, self.body.get("sha"), message)
        return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}

    def pulls_merge_async(self):
        assert (self.body["merge_action"], self.body["bypass_rules"]) == ("merge_queue", False)
        self.status, result = self.repository.queue.request(self.who, self._pull, self.body["sha"])
        return result

    def pulls_get_merge_async_result(self):
        if self.values["uuid"] not in self.repository.queue.results:
            raise Refusal(404, "Not Found")
        return self.repository.queue.results[self.values["uuid"]]

    def git_list_matching_refs(self):
        return [
            {"ref": f"refs/heads/{name}", "object": {"sha": commit}}
            for name, commit in self.repository.branches.items()
            if f"heads/{name}".startswith(self.values["ref"])
        ]

    def checks_list_annotations(self):
        return self.repository.annotations.get(int(self.values["check_run_id"]), [])

    def actions_download_job_logs_for_workflow_run(self):
        if not (link := self.repository.log_links.get(int(self.values["job_id"]))):
            raise Refusal(404, "Not Found")
        self.status, self.headers = 302, {"location": link}

    def pulls_list_reviews(self):
        return self._visible(self._pull.reviews, "id")

    def pulls_list_review_comments(self):
        return self._visible(self._pull.line_comments, "pull_request_review_id")

    def _visible(self, items, review_key):
        drafts = {review["id"] for review in self._pull.reviews if review["state"] == "PENDING"}
        return [i for i in items if i[review_key] not in drafts or i["user"]["login"] == self.who]

    def issues_list_for_repo(self):
        repository, wanted = self.repository, self.query.get("labels", "").lower()
        found = [
            show_issue(repository, each, self.url)
            for _, each in sorted((repository.pulls | repository.issues).items())
            if self.query.get("state", "open") in ("all", each.state)
            and each.updated_at >= self.query.get("since", "")
            and {*wanted.split(",")} <= {"", *(label["name"].lower() for label in each.labels)}
        ]
        return found if self.query.get("direction") == "asc" else found[::-1]

    def issues_create(self):
        issue = self.repository.open_issue(self.who, self.body["title"], self.body.get("body", ""))
        return show_issue(self.repository, issue, self.url)

    def issues_get(self):
        return show_issue(self.repository, self._issue, self.url)

    def issues_update(self):
        self.repository.set_issue_state(self.who, self._issue, self.body["state"])
        return self.issues_get()

    def issues_list_dependencies_blocked_by(self):
        return [show_issue(self.repository, each, self.url) for each in self._issue.blocked_by]

    def issues_list_comments(self):
        return self._issue.comments

    def issues_create_comment(self):
        return self.repository.comment(self.who, self._issue, self.body["body"])

    def issues_update_comment(self):
        pull, comment = self.repository.find_comment(self.values["comment_id"])
        comment.update(
            body=self.repository.text(self.who, self.body["body"])["body"],
            updated_at=self.repository.now(),
        )
        self.repository.touch(pull, "edited", "issue_comment")
        return comment

    def issues_list_labels_for_repo(self):
        return list(self.repository.labels.values())

    def issues_create_label(self):
        return self.repository.create_label(**self.body)

    def issues_add_labels(self):
        for name in self.body["labels"]:
            self.repository.label(self.who, self._issue, name)
        return self._issue.labels

    def issues_remove_label(self):
        self.repository.unlabel(self.who, self._issue, self.values["name"])
        return self._issue.labels

    def issues_list_events(self):
        return self._issue.events

    def repos_create_commit_status(self):
        return self.repository.set_status(self.values["sha"], **self.body)

    def repos_get_combined_status_for_ref(self):
        statuses = list(self.repository.statuses[self.values["ref"]].values())
        return {"sha": self.values["ref"], "total_count": len(statuses), "statuses": statuses}

    def checks_list_for_ref(self):
        runs = self.repository.check_runs[self.values["ref"]]
        return {"total_count": len(runs), "check_runs": runs}

    def repos_get_branch(self):
        name = self.values["branch"]
        if name not in self.repository.branches:
            raise Refusal(404, "Branch not found")
        classic = self._protections(ruleset=False)
        checks = {check: app for rule in classic for check, app in rule.checks.items()}
        required = {
            "enforcement_level": "non_admins" if checks else "off",
            "contexts": list(checks),
            "checks": [{"context": check, "app_id": app} for check, app in checks.items()],
        }
        return {
            "name": name,
            "commit": {"sha": self.repository.branches[name]},
            "protected": bool(self.repository.protections[name]),
            "protection": {"enabled": bool(classic), "required_status_checks": required},
        }

    def repos_get_branch_rules(self):
        rules = []
        for protection in self._protections(ruleset=True):
            if protection.merge_queue:
                rules.append({"type": "merge_queue"})
            rules += [{"type": name} for name in protection.rules]
            if protection.reviews:
                rules.append({"type": "pull_request"})
            if protection.checks:
                checks = [
                    {"context": name} | ({"integration_id": app} if app else {})
                    for name, app in protection.checks.items()
                ]
                parameters = {
                    "required_status_checks": checks,
                    "strict_required_status_checks_policy": protection.strict,
                }
                rules.append({"type": "required_status_checks", "parameters": parameters})
        return rules
