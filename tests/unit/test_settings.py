import pytest

from coordinator.config.paths import find_config
from coordinator.config.settings import load_settings
from coordinator.domain.errors import UsageError

EVALUATOR_BLOCK = """\
- id: sprint-evaluator
  label: "Sprint Evaluator"
  inbox: sprint-evaluator
  capabilities: [review, test, docs]
  trigger_on_complete: []  # End of chain on pass
  session_continuity: false  # Stateless per round
  approval:
    needs_label: needs-evaluation-approval
    approved_label: evaluation-approved
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        file = tmp_path / ".ailang" / "config.yaml"
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        return load_settings(file)

    return load


def routes(settings):
    return [settings.route(pair, None) for pair in settings.pairs]


def test_the_evaluator_block_alone_is_relay_mode(load):
    settings = load(EVALUATOR_BLOCK)
    assert routes(settings) == routes(load_settings(None))
    assert settings.ignored == ()


def test_the_evaluator_block_is_the_built_in_one_beside_a_workspace(load, tmp_path):
    (route,) = routes(load(f"agents:\n- {{id: sprint-executor, workspace: .}}\n{EVALUATOR_BLOCK}"))
    assert (route.workspace, route.evaluator.kind) == (str(tmp_path), "builtin")


def test_keys_that_mean_nothing_here_are_noted(load):
    settings = load(
        "github: {x: 1}\ncoordinator:\n  sandbox: off\n  agents:\n"
        "  - {id: planner, role: planner, provider: claude, effort: high}\n"
    )
    assert settings.ignored == ("effort", "github")
    assert "planner" in settings.inboxes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("coordinator: {max_round: 5}", "Did you mean 'max_rounds'"),
        ("cordinator: {}", "Did you mean 'coordinator'"),
        ("- {id: a, worksapce: .}", "Did you mean 'workspace'"),
        ("- {id: a, role: executer}", "Did you mean 'executor'"),
        ("- {id: sprint-executor, trigger_on_complete: [sprint-evalutor]}", "Did you mean"),
        ("coordinator: {max_rounds: 0}", "max_rounds"),
        ("coordinator: {lease: soon}", "not a duration"),
        ("coordinator:\nmax_rounds: 2", "belongs under"),
        ("- {id: a}\n- {id: a}", "Two agents"),
        ("- {id: sprint-executor, inbox: user}", "is taken"),
        ("- {id: sprint-executor, invoke: {type: script, command: x}}", "needs a `workspace`"),
        (
            "- {id: sprint-executor, workspace: a}\n- {id: sprint-evaluator, workspace: b}",
            "one workspace",
        ),
        ("- {id: sprint-executor, workspace: ., provider: cluade}", "Did you mean 'claude'"),
        ("- {id: sprint-executor, provider: claude}", "needs a `workspace`"),
        ("- {id: sprint-executor, workspace: ., provider: model}", "needs `model`"),
        ("- {id: sprint-executor, workspace: ., invoke: {type: skill}}", "needs a `name`"),
        ("- {id: sprint-executor, workspace: ., invoke: {type: prompt}}", "`template_file`"),
        ("coordinator: {budget: {sprint_usd: -1}}", "sprint_usd"),
        ("coordinator: {budget: {day_uds: 5}}", "Did you mean 'day_usd'"),
        ("just words", "mapping"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    with pytest.raises(UsageError, match=cause):
        load(text)


def test_the_search_order(project, tmp_path, monkeypatch):
    assert find_config(None) is None
    for file in (tmp_path / "home/.ailang/config.yaml", project.path / ".ailang/config.yaml"):
        file.parent.mkdir(exist_ok=True)
        file.touch()
        assert find_config(None) == file
    monkeypatch.setenv("AILANG_CONFIG", "calc.py")
    assert find_config(None).name == "calc.py"
    assert find_config("Makefile").name == "Makefile"
    with pytest.raises(UsageError, match="does not exist"):
        find_config("missing.yaml")
