"""Real damage of each kind that the audit looks for, to show that none of its checks is blind."""

import sqlite3
from collections import Counter
from contextlib import closing

from tests.crash import plans
from tests.crash.points import Fate
from tests.crash.traffic import INBOX


def sabotage(stage, traffic, launcher):
    """For the scenario `github`, once its sprints have ended."""
    api, ledger, node = traffic.api, traffic.ledger, stage.nodes[0]
    sprint = api.sprint(plans.sprint_id(1))
    name, number = sprint["sprint_id"], sprint["pull_request"]["number"]
    with closing(sqlite3.connect(stage.state(node).database, timeout=60)) as db, db:
        db.execute("DELETE FROM messages WHERE payload = 'note 0'")
        db.execute("DELETE FROM events WHERE data ->> 'event' = 'approve'")
        db.execute(
            "INSERT INTO events (at, type, sprint_id, data) SELECT at, type, sprint_id, data "
            "FROM events WHERE data ->> 'outcome' IS NOT NULL"
        )
    api.send(INBOX, "note 1", force=True)
    report = stage.project.path / sprint["rounds"][0]["report_path"]
    report.with_stem(f"{report.stem}_again").write_bytes(report.read_bytes())
    stage.forge.person("bot").comment(number, stage.forge.comments(number)[0].body)
    stage.forge.open_many([sprint["branch"]])
    # The merge is there twice, and the work that it brought is nowhere.
    tip = stage.project.head()
    for _ in range(2):
        tip = stage.origin.git(
            "commit-tree", "main^{tree}", "-p", tip, "-m", f"Merge sprint {name}"
        )
    for ref in stage.origin.git("for-each-ref", "--format=%(refname)").split():
        stage.origin.git("update-ref", ref, tip)
    # Nobody is left to approve it.
    api.submit(**plans.submission("S0-P"))
    ledger.sprints["S0-P"] = Counter()
    (stage.state(node).runs / "task-unknown/work/.git").mkdir(parents=True)
    node.remark("\nTraceback (most recent call last):\n  File\nValueError: sabotage")
    relay = {**node.env, "AILANG_STATE_DIR": str(stage.folder / "stray"), "AILANG_CONFIG": ""}
    launcher.start(node.argv, relay, stage.folder / "stray.out", node.log, Fate())
