"""Real damage of each kind that the audit looks for, to show that none of its checks is blind."""

import sqlite3
from collections import Counter
from contextlib import closing

from tests.crash import plans
from tests.crash.points import KillPlan
from tests.crash.traffic import INBOX


def sabotage(deployment, traffic, launcher):
    """For the scenario `github`, once its sprints have ended."""
    api, ledger, node = traffic.api, traffic.ledger, deployment.nodes[0]
    sprint = api.sprint(plans.sprint_id(1))
    name, number = sprint["sprint_id"], sprint["pull_request"]["number"]
    with closing(sqlite3.connect(deployment.state(node).database, timeout=60)) as db, db:
        db.execute("DELETE FROM messages WHERE payload = 'note 0'")
        db.execute("DELETE FROM events WHERE data ->> 'event' = 'approve'")
        db.execute(
            "INSERT INTO events (at, type, sprint_id, data) SELECT at, type, sprint_id, data "
            "FROM events WHERE data ->> 'outcome' IS NOT NULL"
        )
    api.send(INBOX, "note 1", force=True)
    report = deployment.project.path / sprint["rounds"][0]["report_path"]
    report.with_stem(f"{report.stem}_again").write_bytes(report.read_bytes())
    deployment.forge.person("bot").comment(number, deployment.forge.comments(number)[0].body)
    deployment.forge.open_many([sprint["branch"]])
    # The merge is there twice, and the work that it brought is nowhere.
    tip = deployment.project.head()
    for _ in range(2):
        tip = deployment.origin.git(
            "commit-tree", "main^{tree}", "-p", tip, "-m", f"Merge sprint {name}"
        )
    for ref in deployment.origin.git("for-each-ref", "--format=%(refname)").split():
        deployment.origin.git("update-ref", ref, tip)
    # Nobody is left to approve it.
    api.submit(**plans.submission("S0-P"))
    ledger.sprints["S0-P"] = Counter()
    (deployment.state(node).runs / "task-unknown/work/.git").mkdir(parents=True)
    node.append_to_log("\nTraceback (most recent call last):\n  File\nValueError: sabotage")
    relay = {**node.env, "AILANG_STATE_DIR": str(deployment.folder / "stray"), "AILANG_CONFIG": ""}
    launcher.start(node.argv, relay, deployment.folder / "stray.out", node.log, KillPlan())
