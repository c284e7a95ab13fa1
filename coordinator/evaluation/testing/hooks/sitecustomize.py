"""Loaded by the Python of the project under test, to record each result of `unittest`.

unittest has no option or variable for that. This runs in any Python from 3.6 on, outside our
environment, so it imports nothing of ours and its annotations are quoted.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _watch_unittest(folder: str) -> None:
    import json
    import unittest

    names = set(json.loads(os.environ.get("AILANG_TEST_NAMES", "[]")))

    def record(test: "Any", status: str, details: str) -> None:
        module = sys.modules.get(type(test).__module__)
        name = getattr(test, "_testMethodName", None) or str(test)
        entry = {
            "file": getattr(module, "__file__", None),
            "path": [type(test).__qualname__, name],
            "status": status,
            "details": details,
        }
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        descriptor = os.open(folder + "/unittest-" + str(os.getpid()) + ".jsonl", flags, 0o600)
        os.write(descriptor, (json.dumps(entry) + "\n").encode())
        os.close(descriptor)

    def watch(method: str, status: str) -> None:
        original = getattr(unittest.TextTestResult, method)

        def watched(result: "Any", test: "Any", *more: "Any") -> "Any":
            error = more[-1] if more and isinstance(more[-1], tuple) else None
            # A subtest that passes or is skipped says nothing about its test.
            if (error or method != "addSubTest") and not hasattr(test, "test_case"):
                record(test, status, result._exc_info_to_string(error, test) if error else "")
            return original(result, test, *more)

        setattr(unittest.TextTestResult, method, watched)

    watch("addSuccess", "passed")
    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        watch(method, "failed")
    for method in ("addSkip", "addExpectedFailure"):
        watch(method, "skipped")

    case: Any = unittest.TestCase
    run = case.run

    def run_if_chosen(test: "Any", result: "Any" = None) -> "Any":
        return run(test, result) if test._testMethodName in names else result

    if names:
        case.run = run_if_chosen


def _load_the_projects_own() -> None:
    """Step aside for the `sitecustomize` that Python would have loaded without us."""
    here = __file__.rpartition("/")[0]
    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


_arguments = getattr(sys, "orig_argv", ["", "test"])[1:]
_folder = os.environ.get("AILANG_TEST_RESULTS")
_is_pytest = any(word.rpartition("/")[2] == "pytest" for word in _arguments)
if _folder and not _is_pytest and any("test" in word.rpartition("/")[2] for word in _arguments):
    _watch_unittest(_folder)
_load_the_projects_own()
