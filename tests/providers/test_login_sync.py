"""A login that is copied for a sandboxed program."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from coordinator.runners.providers.login_sync import synced_logins
from tests.providers.rig import put
from tests.support.daemon import eventually

OLD, NEW = '{"token": "old"}', '{"token": "new"}'


@pytest.fixture
def real(tmp_path):
    return put(tmp_path / "auth.json", OLD)


def test_a_refresh_in_one_run_reaches_another_while_both_go_on(real, tmp_path):
    one, other, inode = tmp_path / "one", tmp_path / "other", real.stat().st_ino
    with synced_logins({real: one}), synced_logins({real: other}):
        assert one.stat().st_mode & 0o777 == 0o600
        put(tmp_path / "fresh", NEW).replace(one)
        eventually(lambda: other.read_text() == NEW)
    assert (real.read_text(), real.stat().st_ino) == (NEW, inode)
    assert not one.exists() and not other.exists()


@pytest.mark.parametrize("left", ["half", "link", "pipe", "folder", "nothing"])
def test_only_a_whole_login_comes_back(real, tmp_path, left):
    copy = tmp_path / "copy"
    with synced_logins({real: copy}):
        copy.unlink()
        {
            "half": lambda: copy.write_text(NEW[:-3]),
            "link": lambda: copy.symlink_to(put(tmp_path / "private.json", NEW)),
            "pipe": lambda: os.mkfifo(copy),
            "folder": copy.mkdir,
            "nothing": lambda: None,
        }[left]()
    assert real.read_text() == OLD


def test_a_run_cannot_sign_the_user_in(real, tmp_path):
    never, copies = tmp_path / "never.json", (tmp_path / "one", tmp_path / "other")
    with synced_logins({real: copies[0], never: copies[1]}):
        real.unlink()
        for copy in copies:
            copy.write_text(NEW)
    assert not real.exists() and not never.exists()


def login(provider, token, hour):
    """Each program's own file. An empty `token` is what the loser of a refresh is left with."""
    moment, access = hour * 3_600_000, token and f"access-{token}"
    return {
        "claude": {
            "claudeAiOauth": {"accessToken": access, "refreshToken": token, "expiresAt": moment}
        },
        "codex": {
            "OPENAI_API_KEY": None,
            "tokens": {"access_token": access, "refresh_token": token, "account_id": "me"},
            "last_refresh": f"2026-03-01T{hour:02}:00:00.123456789Z",
        },
        "gemini": {"access_token": access, "refresh_token": token, "expiry_date": moment},
        "opencode": {
            "openai": {"type": "oauth", "access": access, "refresh": token, "expires": moment}
        },
    }[provider]


def read(file):
    return json.loads(file.read_text())


EACH = pytest.mark.parametrize("provider", ["claude", "codex", "gemini", "opencode"])


@EACH
@pytest.mark.parametrize("first", ["winner", "loser"])
@pytest.mark.parametrize("left", ["blank", "blank and later", "empty", "older"])
def test_the_loser_of_a_refresh_never_replaces_the_login(tmp_path, provider, first, left):
    real, fresh = put(tmp_path / "real", login(provider, "spent", 5)), login(provider, "fresh", 9)
    lost = {
        "blank": login(provider, "", 0),
        "blank and later": login(provider, "", 12),
        "empty": {},
        "older": login(provider, "stale", 1),
    }[left]
    # The block that was entered last syncs first.
    order = ["loser", "winner"] if first == "winner" else ["winner", "loser"]
    with synced_logins({real: tmp_path / order[0]}), synced_logins({real: tmp_path / order[1]}):
        put(tmp_path / "winner", fresh)
        put(tmp_path / "loser", lost)
    assert read(real) == fresh


@EACH
def test_runs_that_end_together_leave_the_newest_login(tmp_path, provider):
    def run(real, name, content, together):
        with synced_logins({real: tmp_path / name}):
            put(tmp_path / name, content)
            together.wait(30)

    left = [login(provider, "", 0), login(provider, "newest", 9), login(provider, "newer", 7)]
    for _ in range(40):
        real, together = put(tmp_path / "real", login(provider, "spent", 5)), Barrier(len(left))
        with ThreadPoolExecutor(len(left)) as pool:
            runs = [pool.submit(run, real, str(n), c, together) for n, c in enumerate(left)]
        assert [each.result() for each in runs] == [None] * 3 and read(real) == left[1]


def test_the_loser_gets_the_winners_login_while_it_runs(tmp_path):
    real, one, other = (
        put(tmp_path / "real", login("claude", "spent", 5)),
        tmp_path / "1",
        tmp_path / "2",
    )
    with synced_logins({real: one}), synced_logins({real: other}):
        put(tmp_path / "blank", login("claude", "", 0)).replace(other)
        put(tmp_path / "fresh", login("claude", "fresh", 9)).replace(one)
        eventually(lambda: read(other) == login("claude", "fresh", 9))


def test_a_refresh_is_kept_when_the_users_own_program_has_blanked_the_file(tmp_path):
    real, copy = put(tmp_path / "real", login("claude", "spent", 5)), tmp_path / "copy"
    with synced_logins({real: copy}):
        put(copy, login("claude", "fresh", 9))
        put(real, login("claude", "", 0))
    assert read(real) == login("claude", "fresh", 9)


def test_each_login_of_a_file_counts_by_itself_and_signing_out_holds(tmp_path):
    server = {"mcpOAuth": {"wiki": {"accessToken": "kept"}}}
    real, copy = put(tmp_path / "real", login("claude", "spent", 5) | server), tmp_path / "copy"
    with synced_logins({real: copy}):
        put(copy, login("claude", "fresh", 9))
    assert read(real) == login("claude", "fresh", 9) | server
    with synced_logins({real: copy}):
        put(real, server)
    assert read(real) == server
