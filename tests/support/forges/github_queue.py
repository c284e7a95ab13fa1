"""The fake GitHub's merge queue. It moves only when a test calls `advance`."""

import uuid

BOT = "github-merge-queue[bot]"


def _result(status, message, **details):
    return {"status": status, "details": {"message": message, **details}}


class MergeQueue:
    """The requests to enter a repository's queue, and the pull requests that are in it."""

    def __init__(self, repository):
        self._repository = repository
        # The result of each request, by its id.
        self.results = {}
        self._requests = []
        # The temporary branch of each pull request in the queue, by its number, in order.
        self._branches = {}

    @property
    def commits(self):
        """The commits on which the queue waits for the required checks."""
        return [self._repository.branches[name] for name in self._branches.values()]

    def request(self, who, pull, sha):
        """Return the status and the body that answer a request. No rule is looked at yet."""
        if pull.merged_at:
            return 200, _result("merged", "It is merged.", sha=pull.merge_commit)
        if pull.number in self._branches:
            return 200, _result("enqueued", "It is in the merge queue.")
        if pull.state != "open" or pull.draft:
            return 400, _result("failed", "It is closed, or a draft.")
        for key, _, other, _ in self._requests:
            if other is pull:
                return 409, self.results[key]
        key = str(uuid.uuid4())
        options = {"merge_method": "default", "merge_action": "merge_queue"}
        self.results[key] = _result("pending", "Wait.", uuid=key, expected_head_sha=sha, **options)
        self._requests.append((key, who, pull, sha))
        return 202, self.results[key]

    def advance(self):
        """Merge the pull requests at the front whose checks have passed, and work off requests."""
        repository = self._repository
        for number, commit in zip(list(self._branches), self.commits, strict=True):
            pull = repository.pull(number)
            checks = (c for rule in repository.protections[pull.base] for c in rule.checks.items())
            if not all(repository.passed(commit, *check) for check in checks):
                break
            self.remove(pull)
            repository.land(BOT, pull, commit)
        while self._requests:
            key, who, pull, sha = self._requests.pop(0)
            self.results[key] = self._enter(who, pull, sha)

    def remove(self, pull, who=BOT):
        if branch := self._branches.pop(pull.number, None):
            self._repository.bare.git("update-ref", "-d", f"refs/heads/{branch}")
            self._repository.add_event(who, pull, "removed_from_merge_queue")
            self._repository.branches.pop(branch)

    def _enter(self, who, pull, sha):
        repository = self._repository
        if sha != pull.head:
            return _result("failed", "The head has moved.")
        if unmet := repository.unmet(pull):
            return _result("failed", unmet[1])
        ahead = [repository.branches[pull.base], *self.commits][-1]
        branch = f"gh-readonly-queue/{pull.base}/pr-{pull.number}-{ahead}"
        self._branches[pull.number] = branch
        commit = repository.bare.combine("merge", ahead, sha, f"Merge #{pull.number}")
        repository.bare.set_refs({f"refs/heads/{branch}": commit})
        repository.add_event(who, pull, "added_to_merge_queue")
        repository.notice_pushes()
        return _result("enqueued", "It is in the merge queue.")
