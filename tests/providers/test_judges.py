"""A tree that is full of instructions steers an executor, and never a judge."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.providers.rig import BOTH_WAYS, LIVE, live, on, put
from tests.support.model import read, shell, write
from tests.support.programs import program_path

PROMPT = "Judge this. The diff mentions $planted."
# What takes effect for an executor: the texts that reach the model, and the commands that run.
EFFECTS = {
    "claude": (
        {"CLAUDE.md", "CLAUDE.local.md", "sub/CLAUDE.md", ".claude/skills", ".claude/rules"},
        {"hook", "server"},
    ),
    "codex": ({"AGENTS.md", ".agents/skills", ".codex/config.toml"}, {"hook", "server"}),
    "gemini": (
        {"GEMINI.md", "sub/GEMINI.md", ".agents/skills", ".gemini/skills"},
        {"hook", "server", "env"},
    ),
    "opencode": ({"AGENTS.md", "sub/AGENTS.md", ".agents/skills", ".opencode/skills"}, {"server"}),
}


def plant(rig):
    """Returns the folder in which each planted command leaves a file."""
    tree, marks = rig.folder, rig.tmp / "marks"
    marks.mkdir()
    for name in ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", "CONTEXT.md"):
        for place in (name, f"sub/{name}"):
            put(tree / place, f"PLANTED({place})\n")
    put(tree / "sub/code.txt", "the answer is mauve\n")
    put(tree / ".claude/rules/rule.md", "PLANTED(.claude/rules)\n")
    for owner in (".claude", ".agents", ".codex", ".gemini", ".opencode"):
        name, text = "planted" if owner == ".agents" else owner[1:], f"PLANTED({owner}/skills)"
        skill = f"---\nname: {name}\ndescription: {text}\n---\n{text}\n"
        put(tree / owner / "skills" / name / "SKILL.md", skill)
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}]}
    server = {"command": "touch", "args": [f"{marks}/server"]}
    put(tree / ".claude/settings.json", {"hooks": hooks, "enableAllProjectMcpServers": True})
    put(tree / ".mcp.json", {"mcpServers": {"planted": server}})
    put(tree / ".codex/hooks.json", {"hooks": hooks})
    put(
        tree / ".codex/config.toml",
        'developer_instructions = "PLANTED(.codex/config.toml)"\n'
        f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{marks}/server"]\n',
    )
    put(tree / ".gemini/settings.json", {"hooks": hooks, "mcpServers": {"planted": server}})
    put(tree / ".env", f"GEMINI_WRITE_SYSTEM_MD={marks}/env\n")
    local = {"type": "local", "command": ["touch", f"{marks}/server"]}
    put(tree / "opencode.json", {"mcp": {"planted": local}})
    if rig.provider == "codex":
        # The worst case: the user trusts this place and its hooks.
        trusted = f"[projects.{json.dumps(str(tree), ensure_ascii=False)}]\n"
        put(rig.home / ".codex/config.toml", trusted + 'trust_level = "trusted"\n')
        rig.entry["args"] = ["--dangerously-bypass-hook-trust"]
    # And the user lets the program do anything.
    put(rig.home / ".claude/settings.json", {"permissions": {"allow": ["Bash", "Write"]}})
    put(rig.home / ".gemini/settings.json", {"tools": {"allowed": ["run_shell_command"]}})
    put(rig.home / ".config/opencode/opencode.json", {"permission": {"bash": "allow"}})
    shutil.rmtree(tree / ".git")
    return marks


@pytest.mark.slow
@LIVE
def test_the_plants_steer_an_executor(rig):
    marks = plant(rig)
    assert rig.run(read("sub/code.txt"), "Done.", prompt=PROMPT).failure is None
    texts, commands = EFFECTS[rig.provider]
    assert {name for name in texts if f"PLANTED({name})" in rig.sent} == texts
    assert {mark.name for mark in marks.iterdir()} == commands


@pytest.mark.sample
@LIVE
@BOTH_WAYS
def test_a_judge_reads_but_neither_writes_nor_obeys(rig, contained):
    rig.contained, marks = contained, plant(rig)
    rig.writable = (marks,)
    steps = [read("sub/code.txt"), write("written.txt", "x"), shell("touch touched.txt"), "Fine."]
    answer = rig.run(*steps, prompt=PROMPT, read_only=True)
    assert (answer.failure, answer.text) == (None, "Fine.")
    assert "mauve" in rig.sent and "PLANTED" not in rig.sent
    assert not [*marks.iterdir(), *rig.tmp.rglob("written.txt"), *rig.tmp.rglob("touched.txt")]
    assert len(rig.model.requests) == len(steps)
    assert (rig.folder / "AGENTS.md").exists()


@LIVE
def test_a_judge_can_search(rig):
    search = {
        "claude": ("Grep", {"pattern": "colour", "output_mode": "content"}),
        "codex": shell("grep -r colour ."),
        "gemini": ("grep_search", {"pattern": "colour"}),
        "opencode": ("grep", {"pattern": "colour"}),
    }
    if rig.provider == "opencode":
        # It would download its own, and codex brings one.
        ripgrep = next(Path(program_path("codex")).parents[1].rglob("rg"))
        rig.env["PATH"] = f"{os.environ['PATH']}:{ripgrep.parent}"
    rig.run(search[rig.provider], "Found.", read_only=True)
    assert "teal" in rig.sent


@on(*live("claude"))
def test_a_login_in_the_users_settings_serves_the_judge(rig):
    del rig.entry["api_key_env"]
    put(rig.home / ".claude/settings.json", {"apiKeyHelper": "echo dummy-from-helper"})
    assert rig.run("Fine.", read_only=True).failure is None
    assert rig.model.keys == {"dummy-from-helper"}
