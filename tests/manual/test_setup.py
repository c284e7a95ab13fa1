"""`init`, `doctor` and `sprint new`."""

import json

import pytest
import yaml

from tests.support.model import scripted_model
from tests.support.project import Project, work
from tests.support.world import script

CONFIG, RULES = ".ailang/config.yaml", ".ailang/evaluation.yaml"
PYPROJECT = "[project]\nname = 'x'\n[project.optional-dependencies]\ntest = ['pytest']\n"


def doctor(world, *options):
    done = world.cli("coordinator", "doctor", "--json", *options)
    assert done.code == (0 if done.json["ready"] else 1)
    return {c["name"]: c["detail"] for c in done.json["checks"] if c["status"] == "problem"}


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"go.mod": "module x"}, {"test": "go test ./...", "lint": "go vet ./..."}),
        ({"Cargo.toml": ""}, {"test": "cargo test --no-fail-fast"}),
        ({"package.json": '{"scripts": {"test": "jest"}}'}, {"test": "npm run test"}),
        ({"Makefile": "test:\nlint:\n"}, {"test": "make test", "lint": "make lint"}),
        (
            {"pyproject.toml": PYPROJECT, "tests/test_x.py": ""},
            {
                "setup": "python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]' pytest",
                "test": ".venv/bin/python -m pytest",
            },
        ),
        ({"README": ""}, None),
    ],
)
def test_init_finds_the_checks(world, own_path, monkeypatch, files, checks):
    project = Project.create(world.folder / "repo", files)
    monkeypatch.chdir(project.path)
    assert world.cli("coordinator", "init").code == 0
    assert yaml.safe_load((project.path / RULES).read_text())["checks"] == checks
    assert world.cli("coordinator", "status", "--json").json["mode"] == "managed"


@pytest.mark.parametrize(
    ("remote", "forge"),
    [
        ("git@github.com:acme/widgets.git", {"type": "github"}),
        (
            "https://me:secret@github.example.com/acme/widgets",
            {"type": "github", "url": "https://github.example.com"},
        ),
        (
            "http://127.0.0.1:3900/git/acme/widgets.git/",
            {"type": "gitea", "url": "http://127.0.0.1:3900/git"},
        ),
        (
            "ssh://git@code.example.com:2222/acme/widgets.git",
            {"type": "gitea", "url": "https://code.example.com"},
        ),
    ],
)
def test_init_finds_the_forge_and_the_agents_and_starts_none(
    world, project, own_path, remote, forge
):
    for name in ("gemini", "codex"):
        (own_path / name).write_text(f"#!/bin/sh\necho > {world.folder}/started\n")
        (own_path / name).chmod(0o755)
    project.git("remote", "add", "origin", remote)
    project.git("branch", "dev")
    world.cli("coordinator", "init", "--approver", "maintainer")
    written = yaml.safe_load((project.path / CONFIG).read_text())["coordinator"]
    usual = {"repo": "acme/widgets", "merge_method": "merge", "fix_red_ci": True}
    usual |= {"issue_label": "agent-ready"}
    assert written["forge"] == {**forge, **usual, "approvers": ["maintainer"]} and written["stack"]
    assert {agent["id"]: agent["provider"] for agent in written["agents"]} == {
        "sprint-executor": "codex",
        "sprint-evaluator": "gemini",
        "sprint-planner": "codex",
    }
    assert written["merge_branch"] == "dev" and not (world.folder / "started").exists()


@pytest.mark.slow
def test_init_overwrites_nothing_and_doctor_wants_the_rules_committed(world, project, own_path):
    project.write({CONFIG: "- {id: sprint-executor, workspace: .}  # mine\n"})
    assert world.cli("coordinator", "init", "--json").json["kept"] == [CONFIG]
    assert "# mine" in (project.path / CONFIG).read_text()
    assert "Commit it" in doctor(world)["evaluation file"]
    project.commit({})
    assert doctor(world) == {}
    assert world.cli("coordinator", "doctor", "--json").json["best_score"] == 90


@pytest.mark.sample
@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        ({"calc.py": "def add(a, b):\n    return 0\n"}, "tests", "test_add"),
        ({"Makefile": None, "test_add.py": None}, "tests", "No test command"),
        ({RULES: "checks: {lint: absent-linter}"}, "lint", "not found"),
        ({RULES: "evals: [nothing/]"}, "evals", "no eval on main matches"),
        ({RULES: "pass_score: 95"}, "best score", "needs a judge"),
        ({RULES: "pass_scor: 95"}, "workspace", "Did you mean"),
        ({RULES: "checks: {holdout: ls $AILANG_HOLDOUT_DIR}"}, "holdout", "holdout_dir"),
    ],
)
def test_doctor_names_what_is_wrong_with_the_base(world, project, files, name, cause):
    project.commit(files)
    world.manage(project, world.replaying(work()))
    problems = doctor(world)
    assert list(problems) == [name] and cause in problems[name]


@pytest.mark.parametrize("command", ["X=1 ./agent.sh --go", "sh agent.sh"])
def test_doctor_wants_a_workspace_and_a_script_that_a_clone_has(world, project, command):
    assert "init" in doctor(world)["mode"]
    project.write({"agent.sh": "#!/bin/sh\n"})
    (project.path / "agent.sh").chmod(0o755)
    world.manage(project, script(command))
    assert "Commit it" in doctor(world, "--quick")["sprint-executor"]
    project.commit({})
    assert doctor(world, "--quick") == {}


@pytest.mark.slow
def test_doctor_tries_the_key(world, project, monkeypatch):
    with scripted_model() as model:
        agent = {"provider": "model", "model": "m", "base_url": model.url, "api_key_env": "MY_KEY"}
        world.manage(project, agent)
        assert "MY_KEY" in doctor(world, "--quick")["sprint-executor"]
        monkeypatch.setenv("MY_KEY", "a-dummy-key")
        model.steps = [401, "OK"]
        assert doctor(world, "--quick") == {} and model.requests == []
        assert "401" in doctor(world)["sprint-executor"] and doctor(world) == {}


def test_a_sprint_from_a_sentence_runs(world, project):
    made = world.cli(
        "sprint",
        "new",
        "Add a way to double",
        "--criterion",
        "test_double passes",
        "--check",
        "grep -q double calc.py",
        "--json",
    ).json
    assert made["sprint_id"] == "add-way-double" and made["warnings"] == []
    files = {path: text for path, text in work().items() if path.endswith(".py")}
    file = ".ailang/state/sprints/sprint_add-way-double.json"
    files[file] = (project.path / file).read_text().replace('"passes": null', '"passes": true')
    world.manage(project, world.replaying(files))
    ran = world.cli("sprint", "run", "add-way-double")
    assert ran.code == 0 and ran.out.count("  verified") == 2 and "tests_pass " in ran.out
    again = world.cli("sprint", "new", "Add a way to double", "--criterion", "Another")
    assert again.code == 1 and "left as it is" in again.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sprint_from_a_checklist(world, project, encoding):
    doc = (
        "# Café\r\n\r\n## API\r\n- [x] One\r\n- [ ] Two\r\n```\r\n- [ ] Not\r\n```\r\n## Docs\r\n*"
        " [ ] Three\r\n"
    )
    project.write({"my docs/M-9.md": doc.encode(encoding)})
    world.cli("sprint", "new", "my docs/M-9.md", "--depends-on", "M-1")
    sprint = json.loads((project.path / ".ailang/state/sprints/sprint_M-9.json").read_text())
    assert [f["acceptance_criteria"] for f in sprint["features"]] == [["One", "Two"], ["Three"]]
    assert [sprint[key] for key in ("description", "design_doc", "depends_on")] == [
        "Café",
        "my docs/M-9.md",
        ["M-1"],
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["Just a wish"], "--criterion"),
        (["absent.md"], "does not exist"),
        (["x", "--criterion", "y", "--id", "../z"], "not a valid sprint id"),
    ],
)
def test_a_sprint_that_could_not_run_is_not_written(world, project, words, cause):
    assert cause in world.cli("sprint", "new", *words).err and project.git("status", "-s") == ""


@pytest.mark.slow
def test_doctor_says_ready_only_if_a_sprint_would_run(world, project):
    def last_line(*options):
        return world.cli("coordinator", "doctor", *options).out.splitlines()[-1]

    world.manage(project)
    assert "nothing here starts sprint-executor" in last_line()
    world.manage(project, world.replaying(work()))
    assert "Without --quick" in last_line("--quick") and last_line().startswith("Ready.")
    assert world.cli("sprint", "run", "M-1").code == 0
