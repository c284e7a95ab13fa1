"""Dependencies, the digest, notifications, and the terminal."""

import json
import os
import pty
import re
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from coordinator.jobs.notifying import Notifier
from tests.support.daemon import AILANG, ailang
from tests.support.project import SPRINT, sprint_file, work
from tests.support.world import EXECUTOR, script


def submit_after(world, sprint_id, *others):
    sprint = json.loads(sprint_file(False, sprint_id=sprint_id, depends_on=others))
    return world.submit(sprint_id, sprint=sprint)


def test_a_sprint_starts_from_the_merge_of_its_dependency(world, project):
    seen = 'grep -q double calc.py && echo "BLOCKED: I see it" || true'
    world.replaying(work())
    world.manage(project, script(f"{seen}; cp -R {world.folder}/rounds/1/. ."))
    world.submit()
    assert submit_after(world, "M-2", "M-1")["waiting_for"] == "the merge of M-1"
    world.work()
    assert world.standing("M-2") == ("waiting", 1) and world.runs("M-2") == []
    assert world.complete("M-2").status == 409
    world.close()
    world.decide("approve")
    world.work()
    assert world.sprint("M-2")["reason"] == "Blocked: I see it"
    assert world.payloads(EXECUTOR)[-1]["sprint"]["depends_on"] == ["M-1"]


def test_a_cancelled_dependency_goes_to_a_person_and_the_others_still_count(world):
    world.submit("A")
    world.complete("B")
    submit_after(world, "C", "A", "B")
    world.decide("cancel", "A")
    assert "depends on A, which was cancelled" in world.sprint("C")["reason"]
    assert world.decide("approve", "C").status == 409
    assert world.decide("retry", "C")["waiting_for"] == "the merge of B"
    world.verdict(1, "pass", 90, "B")
    world.decide("approve", "B")
    assert world.standing("C") == ("implementing", 1)
    assert submit_after(world, "D", "B")["state"] == "implementing"
    assert "is cancelled" in submit_after(world, "E", "A").error
    assert "has not been submitted" in submit_after(world, "F", "F").error


def test_the_digest_has_what_needs_a_person_first(world):
    for name in ("old", "new", "passed"):
        world.complete(name)
        world.verdict(1, "pass", 88, name)
        if name != "passed":
            world.decide("approve", name)
        world.skip(2 * 86400 * (name == "old"))
    world.submit("running")
    world.submit("stuck")
    world.send(
        "coordinator", {"type": "blocked", "sprint_id": "stuck", "reason": "@all <b>\x1b[2J"}
    )
    found = world.get("/api/digest").json
    assert [
        [s["sprint_id"] for s in found[key]] for key in ("needs_person", "running", "merged")
    ] == [["passed", "stuck"], ["running"], ["new"]]
    text = world.cli("coordinator", "digest").out
    assert text.startswith("No daemon is running")
    assert text.index("Needs a look (1):\n  passed\n") < text.index(
        "Needs a decision (1):\n  stuck"
    )
    assert "It is not proven." in text and "Round 1 of 3, score 88." in text
    assert all(
        f"$ ailang coordinator {c}" in text
        for c in ("approve passed", "reject stuck", "logs -f running")
    )
    markdown = world.cli("coordinator", "digest", "--format", "markdown").out
    assert "## Needs a decision (1)" in markdown and not re.search("@all|<b>|\x1b", markdown)
    assert world.get("/api/digest", world.token(EXECUTOR)).status == 403


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            down = self.path in server.down
            server.got += [] if down else [(self.path, body["title"], body["message"])]
            self.send_response(500 if down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.down, server.url = [], set(), f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_each_address_is_told_once_also_after_a_failure_and_a_restart(world, hook, monkeypatch):
    monkeypatch.setenv("SECOND", f"{hook.url}/b")
    world.configure(notify=[f"{hook.url}/a", "$SECOND"])
    world.complete()
    world.verdict(1, "pass", 88)
    hook.down.add("/b")
    for _ in range(3):
        Notifier(world.ctx).run_due()
        hook.down.clear()
        world.close()
        world.skip(61)
    assert [path for path, *_ in hook.got] == ["/a", "/b"] and "88/100" in hook.got[0][1]
    world.decide("reject", feedback="No.")
    world.send("coordinator", {"type": "blocked", "sprint_id": "M-1", "reason": "@everyone help"})
    Notifier(world.ctx).run_due()
    assert len(hook.got) == 4 and "help" in hook.got[-1][2] and "@everyone" not in hook.got[-1][2]


@pytest.mark.slow
def test_a_foreground_run_notifies_and_a_bad_address_stops_the_start(world, project, hook):
    world.manage(project, world.replaying(work()), notify="$UNSET")
    assert "$UNSET is unset" in ailang("sprint", "run", "M-1").err
    world.manage(project, world.replaying(work()), notify=hook.url)
    assert ailang("sprint", "run", "M-1").code == 0 and len(hook.got) == 1


def on_a_terminal(*argv, **env):
    ours, theirs = pty.openpty()
    with subprocess.Popen([AILANG, *argv], stdout=theirs, stderr=theirs, env=os.environ | env):
        os.close(theirs)
        data = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                data += chunk
    os.close(ours)
    return data.decode()


@pytest.mark.slow
def test_a_terminal_gets_progress_and_colour_but_none_of_an_agents_controls(world, project):
    criteria = ["test_double passes", "Fast \x1b]0;owned\x07\x9b2J"]
    project.commit({SPRINT: sprint_file(False, criteria)})
    files = work() | {SPRINT: sprint_file(True, criteria)}
    chatter = r"printf 'working \033]0;owned\007\n'; sleep 1.5"
    world.manage(project, world.replaying(files, then=chatter))
    shown = on_a_terminal("sprint", "run", "M-1")
    assert re.search(r"0:0\d Round 1: working", shown) and "\x1b[32mpass\x1b[0m" in shown
    assert set(re.findall(r"\x1b.[\d?]*\w|[\x07\x9b]", shown)) <= {
        *(
            "\x1b[K",
            "\x1b[?7l",
            "\x1b[?7h",
            "\x1b[0m",
            "\x1b[1m",
            "\x1b[31m",
            "\x1b[32m",
            "\x1b[33m",
        )
    }
    assert "\x1b[32m" in on_a_terminal("coordinator", "show", "M-1")
    assert "\x1b" not in on_a_terminal("coordinator", "show", "M-1", NO_COLOR="1")
    assert "\x1b" not in ailang("coordinator", "show", "M-1").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ailang sp", "sprint"),
        ("ailang coordinator appr", "approve"),
        ("ailang coordinator approve --co", "--commit --config"),
        ("ailang coordinator approve ", "R-1"),
        ("ailang coordinator digest --format m", "markdown"),
        ("ailang sprint run ", "M-1"),
    ],
)
def test_bash_completes(world, project, line, offered):
    world.submit("R-1")
    meter = 'COMP_POINT=${#COMP_LINE}; _ailang ailang; echo "${COMPREPLY[*]}"'
    script = f"{world.cli('completion', 'bash').out}\nCOMP_LINE='{line}'; {meter}"
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered
