"""The real programs at work, with their own files, in and out of the sandbox."""

import base64
import json
import shlex
import threading
from pathlib import Path

import pytest

from coordinator.domain.errors import Interrupted
from coordinator.domain.spending import Usage
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.runners.usage_meter import UsageMeter
from tests.providers.rig import BOTH_WAYS, LIVE, live, on, put
from tests.support.model import Status, scripted_model, shell, write
from tests.support.model_replies import CACHED, INPUT, OUTPUT
from tests.support.programs import KEY

LOGIN = "dummy-stored-login"
COMMIT = """echo "$AILANG_TOKEN $(command -v ailang)" > seen.txt && cat > more.txt <<'END'
more
END
git add -A && git commit -qm "Do it" && python3 -c 'import socket; socket.socket().close()' """


def store_login(rig):
    """A login and instructions, where the program keeps them. Returns both files."""
    home = PROGRAMS[rig.provider].home({"HOME": str(rig.home), **rig.env})
    del rig.entry["api_key_env"]
    login, content = home.logins[0], None
    if rig.provider == "claude":
        token = {"accessToken": LOGIN, "expiresAt": 4e12, "scopes": ["user:inference"]}
        content = {"claudeAiOauth": token}
        put(home.copied[0], {"hasCompletedOnboarding": True})
    elif rig.provider == "codex":
        content = {"OPENAI_API_KEY": LOGIN}
        rig.entry["args"] = ["-c", "model_providers.ailang.requires_openai_auth=true"]
    elif rig.provider == "gemini":
        login, content = home.logins[-1], f"GEMINI_API_KEY={LOGIN}\n"
    else:
        content = {"ailang": {"type": "api", "key": LOGIN}}
    instructions = next(path for path in home.settings if path.suffix == ".md")
    return put(login, content), put(instructions, "The user likes apricots.\n")


@pytest.mark.sample
@LIVE
@BOTH_WAYS
def test_it_edits_commits_and_goes_on_in_the_next_round(rig, contained):
    rig.contained = contained
    steps = [write(rig.folder / "new.txt", "new"), shell(COMMIT), "Committed."]
    answer = rig.run(*steps, prompt="Mind the walrus.", variables={"AILANG_TOKEN": "t-1"})
    assert (answer.failure, answer.text) == (None, "Committed.")
    assert rig.git("show", "HEAD:new.txt") == "new" and rig.model.keys == {KEY}
    assert rig.git("show", "HEAD:seen.txt") == f"t-1 {rig.tmp}/run-1/given/bin/ailang"

    again = rig.run(shell(COMMIT), "Again.", session=rig.session, variables={"AILANG_TOKEN": "t-2"})
    assert again.failure is None and "Mind the walrus." in rig.sent
    assert rig.git("show", "HEAD:seen.txt") == f"t-2 {rig.tmp}/run-2/given/bin/ailang"


@LIVE
@pytest.mark.parametrize("moved", [False, True], ids=["usual", "moved"])
def test_in_the_sandbox_the_login_is_shared_and_the_settings_are_read_only(rig, moved, monkeypatch):
    rig.contained = True
    if moved:
        names = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")
        for name in (*names, "XDG_DATA_HOME", "XDG_CONFIG_HOME"):
            rig.env[name] = str(rig.tmp / "elsewhere" / name)
            monkeypatch.setenv(name, rig.env[name])
    login, instructions = store_login(rig)
    if moved:
        # As a manager of dotfiles leaves it.
        instructions.symlink_to(instructions.rename(rig.home / "dotfile.md"))
    assert rig.run("Done.").failure is None
    assert rig.model.keys == {LOGIN} and "apricots" in rig.sent

    # A stand-in makes the writes, since most programs refresh only at their vendor's own server.
    planted, before = instructions.with_name("planted"), login.read_text()
    script = f"#!/bin/sh\necho >> {login}; echo x >> {instructions}; echo x > {planted}\n"
    rig.entry["program"] = str(put(rig.tmp / "refresher", script))
    Path(rig.entry["program"]).chmod(0o755)
    rig.run("Unused.")
    assert login.read_text() == before + ("" if login.name == ".env" else "\n")
    assert not [*(rig.tmp / "memory").rglob(login.name)]
    assert instructions.read_text() == "The user likes apricots.\n" and not planted.exists()


@on(*live("claude", "codex"))
def test_it_starts_from_inside_the_folder_that_the_sandbox_replaces(rig):
    rig.contained = True
    installed = rig.home / f".{rig.provider}" / "local" / "start"
    real = shlex.quote(rig.entry["program"])
    put(installed.with_name("inner"), f'exec {real} "$@"')
    put(installed, f"#!/bin/sh\n. {installed.with_name('inner')}").chmod(0o755)
    (rig.home / "link").symlink_to(installed)
    # The sandbox shows a checkout that lies in /tmp only if something names it.
    rig.env["INSTALLED_IN"] = str(Path(rig.entry["program"]).parent)
    rig.entry["program"] = "~/link"
    assert rig.run("Started.").text == "Started."


@on(*live("codex"))
def test_a_token_that_codex_refreshes_in_the_sandbox_is_kept(rig):
    def token(expires):
        claims = base64.urlsafe_b64encode(json.dumps({"exp": expires}).encode()).decode()
        return f"e30.{claims.rstrip('=')}.dummy"

    rig.contained = True
    login, _ = store_login(rig)
    old = {"id_token": token(1), "access_token": token(1), "refresh_token": "dummy-old"}
    put(login, {"tokens": {**old, "account_id": "a"}, "last_refresh": "2020-01-01T00:00:00Z"})
    rig.entry["args"] += ["--disable", "apps", "--disable", "plugins"]
    rig.entry["args"] += ["-c", f'chatgpt_base_url="{rig.model.url}"']
    with scripted_model() as issuer:
        new = {"access_token": token(2**32), "refresh_token": "dummy-new"}
        issuer.steps = [Status(200, body=new)]
        rig.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = issuer.url
        assert rig.run("Done.").failure is None
    assert "dummy-new" in login.read_text() and rig.model.keys == {new["access_token"]}


@pytest.mark.slow
@on(*live("claude", "codex", "opencode"))
def test_a_run_that_is_stopped_has_metered_its_tokens(rig):
    stop = threading.Event()

    def meter(usage):
        if (usage.output_tokens or 0) >= OUTPUT:
            stop.set()

    rig.stop = stop
    with pytest.raises(Interrupted):
        rig.run(
            shell("true"),
            shell("true"),
            lambda _: stop.wait(60) and "Late.",
            meter=UsageMeter(meter),
        )


@on(*live("claude"))
def test_claude_stops_at_its_allowance(rig):
    failure = rig.run(shell("true"), allowance_usd=0.005).failure
    assert "budget" in str(failure) and not failure.permanent
    assert 0.005 <= rig.usage.cost_usd < 0.01


@on(*live("claude"))
def test_claude_has_no_cost_for_a_model_it_does_not_know(rig):
    rig.entry["model"] = "local-model"
    assert rig.run("Done.").failure is None
    assert rig.model.requests[0]["model"] == "local-model"
    assert rig.usage == Usage(INPUT, OUTPUT, CACHED, None)


@on(*live("codex"))
def test_codex_keeps_its_own_sandbox_where_ours_is_missing(rig):
    # It lets commands write to /tmp, where this test's home may be.
    rig.entry["args"] = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
    rig.run(shell(f"touch within {rig.home}/beyond"), "Done.")
    assert (rig.folder / "within").exists() and not (rig.home / "beyond").exists()
