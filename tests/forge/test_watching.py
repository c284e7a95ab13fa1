"""How a change on the forge reaches the coordinator: webhooks, and polling."""

import hashlib
import hmac
import json

import pytest

from coordinator.jobs.pulls.watcher import PullWatcher
from tests.forge.pulls import APPROVED, NEEDS, SECRET, Team
from tests.support.daemon import ailang, daemon, eventually
from tests.support.project import sprint_file, work


def deliver(world, kind, payload, secret=SECRET):
    body = json.dumps(payload).encode()
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    signatures = {"X-Hub-Signature-256": f"sha256={digest}", "X-Gitea-Signature": digest}
    headers = {f"X-{kind}-Event": "pull_request", **signatures}
    return world.request("POST", f"/{kind}/webhook", body, token="", headers=headers)


@pytest.mark.slow
def test_a_real_webhook_merges_without_any_poll(team, world, forge):
    team.configure(world.replaying(work()), webhook_secret_env="HOOK", poll_interval="1h")
    with daemon() as running:
        forge.add_webhook(f"{running.url}/{forge.type}/webhook", SECRET)
        ran = ailang("sprint", "run", "M-1")
        number = running.sprint()["pull_request"]["number"]
        assert ran.code == 0 and running.sprint()["pull_request"]["url"] in ran.out
        assert forge.labels(number) == {NEEDS}
        team.maintainer.label(number, APPROVED)
        running.reaches("merged")


@pytest.mark.slow
def test_a_label_added_while_the_daemon_was_off_is_found_by_polling(team, world, forge):
    team.configure(world.replaying(work()))
    number = ailang("sprint", "run", "M-1", "--json").json["pull_request"]["number"]
    team.maintainer.label(number, APPROVED)
    with daemon() as running:
        running.reaches("merged")
        eventually(lambda: "Merged" in team.verdicts(number)[0])


def test_a_webhook_is_only_a_hint(team, world, forge):
    number = team.run(webhook_secret_env="HOOK")
    claim = {
        "action": "labeled",
        "label": {"name": APPROVED},
        "sender": {"login": "maintainer"},
        "pull_request": {"number": number, "merged": True, "labels": [{"name": APPROVED}]},
        "repository": {"full_name": forge.repo},
    }
    for _ in range(2):
        assert deliver(world, forge.type, claim)["count"] == 1
        world.work()
    assert world.standing() == ("awaiting_approval", 1) and len(forge.comments(number)) == 1
    assert deliver(world, forge.type, claim, "another secret").status == 401
    assert deliver(world, forge.type, claim | {"repository": {"full_name": "a/b"}})["count"] == 0
    assert deliver(world, forge.type, []).status == 400


@pytest.mark.parametrize("variable", [None, "UNSET"])
def test_webhooks_are_refused_when_no_secret_is_set(team, world, forge, variable):
    team.configure(webhook_secret_env=variable)
    refused = deliver(world, forge.type, {}, secret="")
    assert refused.status == 403 and "webhook_secret_env" in refused.error


@pytest.mark.slow
def test_polling_a_hundred_idle_sprints_stays_far_under_the_rate_limit(
    world, project, github, monkeypatch
):
    team = Team(world, project, github, monkeypatch)
    ids = [f"S-{n}" for n in range(100)]
    project.commit({f"sprints/{name}.json": sprint_file(False, sprint_id=name) for name in ids})
    commit = project.push(work())
    github.seed(project)
    team.maintainer.push(project, *(f"{commit}:refs/heads/coordinator/{name}" for name in ids))
    world.manage(project, None, {"invoke": {"type": "external"}}, forge=team.options())
    for name in ids:
        assert world.complete(name).status == 201
    world.publish()
    assert len(github.pulls()) == 100
    watcher = PullWatcher(world.ctx, *world.ctx.settings.forges)
    watcher.run_due()
    del github.requests[:]
    for _ in range(60):
        world.skip(60)
        watcher.run_due()
    unchanged = [request.status for request in github.requests].count(304)
    print(f"In an hour: {len(github.requests)} requests, {unchanged} of them answered 304.")
    assert 60 <= len(github.requests) < 5000 / 5
