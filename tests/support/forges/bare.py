"""The fake GitHub's real git repository."""

import os
import shlex
import subprocess

from tests.support import toolchains
from tests.support.forges.proxy import Response


class BareRepository:
    """A bare repository that merges as GitHub does, and serves git over HTTP."""

    def __init__(self, path):
        self.path = path
        self._environment = {
            "PATH": toolchains.PATH,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        } | {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            for part, value in (("NAME", "GitHub"), ("EMAIL", "github@localhost"))
        }
        (path / "hooks").mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "--initial-branch=main")
        with (path / "config").open("a") as config:
            config.write("[receive]\nhideRefs = refs/pull\nautogc = false\n")

    def git(self, *args, text=None, may_fail=False):
        done = subprocess.run(
            ["git", "-C", self.path, *args],
            input=text or "",
            env=self._environment,
            capture_output=True,
            encoding="utf-8",
        )
        assert may_fail or done.returncode == 0, done.stderr
        return None if done.returncode else done.stdout.strip()

    def branches(self):
        listed = self.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split() for line in listed.splitlines())

    def set_refs(self, commits):
        lines = "".join(f"update {ref} {commit}\n" for ref, commit in commits.items())
        self.git("update-ref", "--stdin", text=lines)

    def refuse_pushes(self, branches):
        hook = self.path / "hooks/update"
        tests = "".join(f'[ "$1" != "refs/heads/{name}" ] || refuse\n' for name in branches)
        hook.write_text(
            "#!/bin/sh\nrefuse() { echo 'GH006: Protected branch update failed' >&2; exit 1; }\n"
            + tests
        )
        hook.chmod(0o755)

    def decline_pushes(self, words):
        """Have a hook decline every push with `words`, as a ruleset does. None ends that."""
        hook = self.path / "hooks/pre-receive"
        refusal = f"echo {shlex.quote(words)} >&2\nexit 1\n" if words else ""
        hook.write_text(f"#!/bin/sh\n{refusal}")
        hook.chmod(0o755)

    def contains(self, tip, commit):
        return self.git("merge-base", "--is-ancestor", commit, tip, may_fail=True) is not None

    def merged_tree(self, base, head):
        """Return the tree of the merge, or None on a conflict."""
        return self.git("merge-tree", "--write-tree", base, head, may_fail=True)

    def combine(self, method, base, head, message):
        """Return the commit that would become the base's tip, or None on a conflict."""
        if method == "rebase":
            return self._rebase(base, head)
        parents = ["-p", base, *(["-p", head] if method == "merge" else [])]
        tree = self.merged_tree(base, head)
        return tree and self.git("commit-tree", tree, *parents, text=message)

    def _rebase(self, base, head):
        work = self.path.with_name("rebasing")
        self.git("worktree", "add", "-q", "--detach", work, head)
        # GitHub makes new commits even where it could fast-forward.
        done = self.git("-C", work, "rebase", "-q", "--force-rebase", base, may_fail=True)
        tip = None if done is None else self.git("-C", work, "rev-parse", "HEAD")
        self.git("worktree", "remove", "--force", work)
        return tip

    def serve(self, request, user):
        path, _, query = request.path.partition(".git")[2].partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.method,
            "REMOTE_USER": user,
            "CONTENT_LENGTH": str(len(request.body)),
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"],
            input=request.body,
            env=self._environment | variables,
            capture_output=True,
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.pop("Status", "200")[:3]), body, headers)
