"""A login that is lent to a contained program."""

import os

import pytest

from coordinator.runners.providers.loans import lent
from tests.providers.rig import put
from tests.support.daemon import eventually

OLD, NEW = '{"token": "old"}', '{"token": "new"}'


@pytest.fixture
def real(tmp_path):
    return put(tmp_path / "auth.json", OLD)


def test_a_refresh_in_one_run_reaches_another_while_both_go_on(real, tmp_path):
    one, other, inode = tmp_path / "one", tmp_path / "other", real.stat().st_ino
    with lent({real: one}), lent({real: other}):
        assert one.stat().st_mode & 0o777 == 0o600
        put(tmp_path / "fresh", NEW).replace(one)
        eventually(lambda: other.read_text() == NEW)
    assert (real.read_text(), real.stat().st_ino) == (NEW, inode)
    assert not one.exists() and not other.exists()


@pytest.mark.parametrize("left", ["half", "link", "pipe", "folder", "nothing"])
def test_only_a_whole_login_comes_back(real, tmp_path, left):
    copy = tmp_path / "copy"
    with lent({real: copy}):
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
    with lent({real: copies[0], never: copies[1]}):
        real.unlink()
        for copy in copies:
            copy.write_text(NEW)
    assert not real.exists() and not never.exists()
