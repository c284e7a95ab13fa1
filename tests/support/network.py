"""A pytest plugin: `@pytest.mark.only_loopback` gives a test a network with nothing but `lo`.

The test and its fixtures run in a forked process, so all that they start shares that network.
It is imported before it is registered, hence PYTEST_DONT_REWRITE.
"""

import ctypes
import fcntl
import json
import os
import socket
import struct
import sys
import tempfile
import traceback
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

REQUIRED = bool(os.environ.get("REQUIRE_TOOLS"))
_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_FLAGS, _UP = 0x8914, 0x1
_UNAVAILABLE = pytest.StashKey[str | None]()


def assert_only_loopback():
    names = [name for _, name in socket.if_nameindex()]
    assert names == ["lo"], f"this needs the mark only_loopback, but the network has {names}"


def _enter_namespace():
    """Move this process into a new network namespace. Return the reason if that fails."""
    if sys.platform != "linux":
        return "network namespaces need Linux"
    unshare, user, group = ctypes.CDLL(None, use_errno=True).unshare, os.getuid(), os.getgid()
    try:
        if unshare(_NEW_NETWORK):
            if unshare(_NEW_USER | _NEW_NETWORK):
                raise OSError(os.strerror(ctypes.get_errno()))
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    except OSError as error:
        return f"cannot make a network namespace: {error}"
    return None


def _run_in_child(item, results):
    """Run one test and exit. If it returned, a second pytest would run the remaining tests."""
    try:
        item.stash[_UNAVAILABLE] = _enter_namespace()
        # Fixtures that were set up before the fork are the parent's to tear down.
        item.session._setupstate.stack.clear()
        serialize = item.config.hook.pytest_report_to_serializable
        reports = runtestprotocol(item, log=False)
        json.dump([serialize(config=item.config, report=report) for report in reports], results)
    except BaseException:
        traceback.print_exc(file=results)
    finally:
        results.flush()
        os._exit(0)


def _reports(item):
    item.config._tmp_path_factory.getbasetemp()
    with tempfile.TemporaryFile("w+") as results:
        if not (child := os.fork()):
            _run_in_child(item, results)
        _, status = os.waitpid(child, 0)
        results.seek(0)
        written = results.read()
    read = item.config.hook.pytest_report_from_serializable
    try:
        reports = [read(config=item.config, data=data) for data in json.loads(written)]
    except ValueError:
        why = f"the test's process ended with status {status}\n{written}"
        return [pytest.TestReport(item.nodeid, item.location, {}, "failed", why, "call")]
    for report in reports:
        if isinstance(report.longrepr, list):
            report.longrepr = tuple(report.longrepr)
    return reports


def pytest_configure(config):
    config.addinivalue_line("markers", "only_loopback: runs in a network that has only loopback")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if not item.get_closest_marker("only_loopback"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in _reports(item):
        item.ihook.pytest_runtest_logreport(report=report)
    item.session._setupstate.teardown_exact(nextitem)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("only_loopback"):
        if why := item.stash[_UNAVAILABLE]:
            (pytest.fail if REQUIRED else pytest.skip)(why)
        assert_only_loopback()
