"""Edits of the configuration reach a running daemon, and a bad one changes nothing."""

import json

import pytest

from coordinator.daemon.reloading import ConfigReloader
from tests.support.daemon import ailang, daemon, eventually
from tests.support.model import Status, scripted_model
from tests.support.project import BRANCH, Project, work
from tests.support.world import script


def edit(file, **options):
    file.write_text(
        json.dumps({"coordinator": json.loads(file.read_text())["coordinator"] | options})
    )


def watching(world):
    """Return a function that lets the reloader see the files until they have settled."""
    reloader = ConfigReloader(world.ctx, lambda: None)

    def settle():
        for _ in range(3):
            reloader.poll()

    settle()
    return settle


def problems(client):
    return client.get("/status")["config_problems"]


def test_a_half_written_file_is_not_taken(world, project):
    world.manage(project)
    reloader, whole = ConfigReloader(world.ctx, lambda: None), world.config.read_text()
    reloader.poll()
    world.config.write_text("")
    reloader.poll()
    assert world.ctx.settings.workspaces == [str(project.path)]
    world.config.write_text(whole)
    edit(world.config, max_rounds=5)
    reloader.poll()
    reloader.poll()
    assert world.submit()["max_rounds"] == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_ronds": 5}, "'max_ronds'. Did you mean 'max_rounds'? The file's earlier settings"),
        ({"merge_branch": "absent"}, "absent"),
        ({"notify": ["nowhere"]}, "Apprise"),
        (None, "No such file"),
    ],
)
def test_a_bad_edit_keeps_the_old_settings_and_says_so_once(world, project, caplog, options, cause):
    world.manage(project, max_rounds=4)
    settle, good = watching(world), world.config.read_text()
    if options:
        edit(world.config, max_rounds=9, **options)
    else:
        world.config.unlink()
    settle()
    world.skip(61)
    settle()
    (problem,), (message,) = problems(world), world.inbox("user")
    assert cause in problem and message["payload"] == problem and problem in caplog.text
    assert world.submit()["max_rounds"] == 4
    world.config.write_text(good)
    settle()
    assert problems(world) == []


def test_a_refused_edit_is_taken_once_its_cause_is_gone(world, project):
    world.manage(project)
    settle = watching(world)
    edit(world.config, merge_branch="later")
    settle()
    project.git("branch", "later")
    world.skip(61)
    settle()
    assert (problems(world), world.submit()["base_branch"]) == ([], "later")


def test_each_repository_is_reloaded_by_itself(world, project):
    world.manage(project)
    site = Project.planned(world.folder / "site")
    section = {"agents": [{"id": "sprint-executor", "workspace": "."}]}
    site.write({".ailang/config.yaml": json.dumps({"coordinator": section})})
    added = site.path / ".ailang/config.yaml"
    assert world.request("POST", "/api/repositories", {"path": str(added)})["pairs"]
    settle = watching(world)

    def rounds():
        return [part.options.max_rounds for part in world.ctx.settings.parts]

    edit(added, max_rounds=7)
    settle()
    assert rounds() == [3, 7]
    added.write_text("{")
    edit(world.config, max_rounds=5)
    settle()
    assert rounds() == [5, 7] and str(added) in problems(world)[0]
    assert world.ctx.settings.pairs[1].executor.id == "sprint-executor@site"
    world.request("POST", "/api/repositories/remove", {"path": str(added)})
    settle()
    assert (problems(world), world.ctx.settings.workspaces) == ([], [str(project.path)])


def test_a_secret_that_an_edit_names_is_masked_in_the_log(world, project, monkeypatch):
    monkeypatch.setenv("PLAIN_NAME", "dummy-value-1")
    world.manage(project)
    settle = watching(world)
    assert world.ctx.log_secrets.mask("dummy-value-1") == "dummy-value-1"
    executor = {"id": "sprint-executor", "workspace": str(project.path), "provider": "claude"}
    edit(world.config, agents=[{**executor, "fallback": [{"api_key_env": "PLAIN_NAME"}]}])
    settle()
    assert world.ctx.log_secrets.mask("dummy-value-1") == "[masked]"


@pytest.mark.parametrize("how", [[BRANCH], ["--detach", BRANCH], ["-b", "review", BRANCH]])
def test_checking_out_a_sprint_does_not_apply_its_configuration(world, project, monkeypatch, how):
    def config(**options):
        agents = [{"id": "sprint-executor", "workspace": "."}]
        return {".ailang/config.yaml": json.dumps({"coordinator": {"agents": agents, **options}})}

    project.commit(config(max_rounds=4))
    world.config = project.path / ".ailang/config.yaml"
    monkeypatch.setenv("AILANG_CONFIG", str(world.config))
    settle = watching(world)
    assert world.submit()["max_rounds"] == 4
    project.push(config(max_rounds=9))
    project.git("checkout", "-q", *how)
    settle()
    assert "with a change by M-1, which is not merged" in problems(world)[0]
    assert world.ctx.settings.options.max_rounds == 4

    project.git("checkout", "-q", "-b", "my-own", "main")
    project.commit(config(max_rounds=5))
    settle()
    assert (problems(world), world.ctx.settings.options.max_rounds) == ([], 5)

    project.git("checkout", "-q", "main")
    project.git("merge", "-q", BRANCH)
    settle()
    assert (problems(world), world.ctx.settings.options.max_rounds) == ([], 9)


@pytest.mark.slow
def test_a_new_fallback_ends_the_wait_for_a_limit(world, project):
    with scripted_model() as model:
        model.steps = [Status(429, "Try again in 2 hours.", {"x-should-retry": "false"}), "Done."]
        agent = {"provider": "model", "model": "local", "base_url": f"{model.url}/v1"}
        world.manage(project, agent)
        world.submit()
        settle = watching(world)
        world.work()
        assert world.sprint()["waiting_on"] == "time"
        executor = {"id": "sprint-executor", "workspace": str(project.path), **agent}
        edit(world.config, agents=[{**executor, "fallback": [{"model": "other"}]}])
        settle()
        world.work(1)
    assert [request["model"] for request in model.requests] == ["local", "other"]


@pytest.mark.slow
def test_a_running_daemon_follows_its_file(world, project):
    world.manage(project, script("echo 'BLOCKED: the old command'"))
    good = world.config.read_text()
    with scripted_model() as hook, daemon() as running:
        hook.steps = ["Received."]
        world.config.write_text("coordinator: [")
        eventually(lambda: problems(running))
        assert "Not applied:" in ailang("coordinator", "status").out
        running.submit()
        assert "the old command" in running.reaches("needs_human_review")["reason"]
        world.config.write_text(good)
        executor = {"id": "sprint-executor", "workspace": str(project.path)}
        notify = [hook.url.replace("http", "json") + "/v1/chat/completions"]
        edit(world.config, agents=[executor | world.replaying(work())], notify=notify)
        eventually(lambda: hook.requests and not problems(running))
        running.decide("retry")
        running.reaches("awaiting_approval")
