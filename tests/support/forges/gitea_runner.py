"""A stand-in for a runner of Gitea Actions. It takes real jobs, and runs none of their steps."""

from datetime import UTC, datetime

import httpx

from tests.support.forges.proxy import wait_for

WORKFLOW = {
    ".gitea/workflows/ci.yml": """\
name: CI
on: [push]
jobs:
  lint: {runs-on: stand-in, steps: [{run: make lint}]}
  test: {runs-on: stand-in, steps: [{run: make test}]}
"""
}


class GiteaRunner:
    """A runner that is registered with one repository, and speaks Gitea's runner protocol."""

    def __init__(self, rig):
        self._url = f"{rig.server.url}/api/actions/runner.v1.RunnerService"
        self._headers = {}
        rig.enable_actions()
        token = rig.call("owner", "POST", "/actions/runners/registration-token")["token"]
        runner = self._call("Register", name="stand-in", token=token, labels=["stand-in"])["runner"]
        self._headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def finish(self, commit, **failing):
        """End all jobs up to those of `commit`. One named in `failing` fails with that log."""
        waiting = {"lint", "test"}
        while waiting:
            task = wait_for(lambda: self._call("FetchTask").get("task"), "a job")
            job, log = task["context"]["job"], None
            if task["context"]["sha"] == commit:
                waiting.remove(job)
                log = failing.get(job)
            now = datetime.now(UTC).isoformat()
            rows = [{"time": now, "content": line} for line in (log or "Done.").splitlines()]
            self._call("UpdateLog", taskId=task["id"], rows=rows, noMore=True)
            result = "RESULT_FAILURE" if log else "RESULT_SUCCESS"
            self._call("UpdateTask", state={"id": task["id"], "result": result, "stoppedAt": now})

    def _call(self, method, **fields):
        # Loopback has no use for the certificates, which load slowly.
        options = {"headers": self._headers, "timeout": 60, "trust_env": False, "verify": False}
        response = httpx.post(f"{self._url}/{method}", json=fields, **options)
        assert response.is_success, response.text
        return response.json()
