"""An executor that runs elsewhere and talks to the coordinator over REST.

Start it in a clone whose `origin` is the sprint's repository, with your agent as its arguments:

    export AILANG_COORDINATOR_URL=http://127.0.0.1:8765
    export AILANG_TOKEN=$(ailang coordinator token sprint-executor)
    python external_agent.py ./my-agent.sh

The agent gets the message as JSON on standard input, and edits the files.
"""

import json
import os
import subprocess
import sys

import httpx

api = httpx.Client(
    base_url=os.environ["AILANG_COORDINATOR_URL"],
    headers={"Authorization": f"Bearer {os.environ['AILANG_TOKEN']}"},
    timeout=90,
)


def git(*arguments: str, check: bool = True) -> bool:
    return subprocess.run(["git", *arguments], check=check).returncode == 0


def implement(work: dict[str, str]) -> tuple[str, dict[str, str]]:
    """The inbox and the message that answer `work`."""
    branch, sprint_id = work["branch_name"], work["sprint_id"]
    git("fetch", "-q", "origin")
    started = git("show-ref", "-q", f"origin/{branch}", check=False)
    git("checkout", "-qB", branch, f"origin/{branch if started else work['base_branch']}")
    if subprocess.run(sys.argv[1:], input=json.dumps(work), text=True).returncode:
        return "coordinator", {"type": "blocked", "sprint_id": sprint_id, "reason": "It failed."}
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", f"Implement {sprint_id}")
    git("push", "-q", "origin", branch)
    return "sprint-evaluator", {"type": "implementation_complete", "sprint_id": sprint_id}


while True:
    claimed = api.post("/api/inboxes/sprint-executor/claim", params={"wait": 60}).raise_for_status()
    if claimed.status_code == 204:
        continue
    message = claimed.json()
    # From here the coordinator waits for the answer, and delivers the work again if none comes.
    api.post(f"/api/messages/{message['id']}/ack").raise_for_status()
    if message["message_type"] in ("plan_ready", "evaluation_feedback"):
        inbox, answer = implement(json.loads(message["payload"]))
        sent = api.post("/api/messages", json={"inbox": inbox, "content": answer})
        print(answer["sprint_id"], sent.json().get("error") or answer["type"], flush=True)
