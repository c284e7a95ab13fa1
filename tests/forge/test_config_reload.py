"""The configuration reloads while the sprints live on a forge."""

import json

from tests.integration.test_reloading import problems, watching
from tests.support.project import BRANCH


def test_checking_out_a_pull_request_does_not_apply_its_configuration(
    team, world, project, forge, monkeypatch
):
    def config(max_rounds):
        agents = [{"id": "sprint-executor", "workspace": "."}]
        section = {"agents": agents, "forge": team.options(), "max_rounds": max_rounds}
        return {".ailang/config.yaml": json.dumps({"coordinator": section})}

    project.commit(config(4))
    forge.seed(project)
    world.config = project.path / ".ailang/config.yaml"
    monkeypatch.setenv("AILANG_CONFIG", str(world.config))
    settle = watching(world)
    assert world.submit()["max_rounds"] == 4
    team.maintainer.push(project, f"{project.push(config(9), 'agent')}:refs/heads/{BRANCH}")
    project.git("checkout", "-q", "agent")
    settle()
    assert "with a change by M-1, which is not merged" in problems(world)[0]
    assert world.ctx.settings.options.max_rounds == 4
