"""Loaded by the Python of the project under test, for what no option or variable can ask.

It records each result of `unittest` and where the project's packages were imported from, keeps a
narrowed run from loading test files that it does not need, and carries our variables through tox
and nox. This runs in any Python from 3.6 on, outside our environment, so it imports nothing of ours
and its annotations are quoted.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _append(path: str, entry: object) -> None:
    import json

    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.write(descriptor, (json.dumps(entry) + "\n").encode())
    os.close(descriptor)


def _record_imports(folder: str) -> None:
    """Say where each of the checkout's packages came from, and how that copy differs."""
    import json
    from pathlib import Path

    def differing(place: Path, origin: Path) -> "list[str]":
        """A copy that was built in the checkout may lack what the project does not ship."""
        names = {file.relative_to(top) for top in (place, origin) for file in top.rglob("*")}
        found = []
        for name in sorted(names or [Path()]):
            ours, theirs = place / name, origin / name
            if ours.is_file() and theirs.is_file():
                differs = ours.read_bytes() != theirs.read_bytes()
            else:
                lacking = ours.suffix == ".py" and checkout not in origin.parents
                differs = theirs.is_file() or lacking
            found += [str(ours)] if differs and "__pycache__" not in name.parts else []
        return found

    packages = json.loads(Path(folder, "packages").read_text("utf-8"))
    checkout = Path(packages.pop(""))
    modules = [(name, getattr(m, "__dict__", {})) for name, m in sys.modules.copy().items()]
    for package, path in packages.items():
        place = Path(path)
        origins: dict[Path, list[str]] = {}
        for name, fields in modules:
            if name.partition(".")[0] != package or not fields.get("__file__"):
                continue
            file = Path(fields["__file__"]).resolve()
            depth = name.count(".") + (file.stem == "__init__")
            origin = file.parents[depth - 1] if 0 < depth < len(file.parents) else file
            if origin.name == place.name:
                origins.setdefault(origin, []).append(str(place / file.relative_to(origin)))
        for origin, loaded in origins.items():
            other = [] if origin == place else differing(place, origin)
            entry = {"place": path, "origin": str(origin), "loaded": loaded, "differing": other}
            _append(folder + "/" + str(os.getpid()) + ".imports", entry)


def _record_imports_at_exit(folder: str) -> None:
    import atexit

    def record() -> None:
        from contextlib import suppress

        # A test may read what this process prints, so nothing that goes wrong here is shown.
        with suppress(Exception):
            _record_imports(folder)

    if os.access(folder + "/packages", os.R_OK):
        atexit.register(record)


def _carry_our_variables() -> None:
    """tox and nox give their commands an environment of their own making."""
    import subprocess

    ours = {name: value for name, value in os.environ.items() if name.startswith("AILANG_TEST_")}
    popen: Any = subprocess.Popen
    start = popen.__init__

    def start_with_ours(process: "Any", *arguments: "Any", **options: "Any") -> None:
        if options.get("env") is not None:
            env = options["env"] = {**options["env"], **ours}
            for name, own, between in (
                ("PYTHONPATH", ours["AILANG_TEST_HOOKS"], os.pathsep),
                ("PYTEST_ADDOPTS", ours["AILANG_TEST_ADDOPTS"], " "),
            ):
                if own not in env.get(name, ""):
                    env[name] = between.join(filter(None, (own, env.get(name))))
        start(process, *arguments, **options)

    popen.__init__ = start_with_ours


def _unneeded_files() -> "set[str]":
    if "AILANG_TEST_UNNEEDED" not in os.environ:
        return set()
    from pathlib import Path

    return set(os.fsdecode(Path(os.environ["AILANG_TEST_UNNEEDED"]).read_bytes()).split("\n"))


def _add_our_plugin(config: "Any") -> None:
    """Make pytest skip the unneeded files, measure no coverage, and stop early if it may."""
    from pluggy import HookimplMarker

    unneeded, plugin = _unneeded_files(), type(sys)("_pytest.ailang_narrowing")

    def ignores(file: object) -> "bool | None":
        return os.path.realpath(str(file)) in unneeded or None

    @HookimplMarker("pytest")(hookwrapper=True)
    def before_plugins_start(early_config: "Any", args: "list[str]") -> "Any":
        options = early_config.known_args_namespace
        # A part of the tests would miss the project's bar for coverage.
        options.no_cov = True
        # A few tests are over before xdist has started its workers.
        names = os.environ.get("AILANG_TEST_PATTERN")
        if names and names.count("|") < 20 and getattr(options, "numprocesses", None):
            args.insert(args.index("--") if "--" in args else len(args), "-n0")
        yield

    def configure(config: "Any") -> None:
        # A test may run pytest itself, and that run must go on.
        if os.environ.pop("AILANG_TEST_STOP", None):
            config.option.maxfail = 1

    # pytest 7 renamed the argument.
    hook = sys.modules["_pytest.hookspec"].pytest_ignore_collect
    renamed = "collection_path" in hook.__code__.co_varnames
    vars(plugin).update(
        pytest_ignore_collect=(lambda collection_path: ignores(collection_path))
        if renamed
        else (lambda path: ignores(path)),
        pytest_load_initial_conftests=before_plugins_start,
        pytest_configure=configure,
    )
    sys.modules[plugin.__name__] = plugin
    config.default_plugins += (plugin.__name__,)


def _narrow_pytest() -> None:
    """Add our plugin once pytest is imported. `-p` would fail in a Python that lacks this file."""

    class Finder:
        @staticmethod
        def find_spec(name: str, *_: object) -> None:
            # pytest imports this after its configuration, and before it loads any plugin.
            config = sys.modules.get("_pytest.config")
            is_ready = hasattr(config, "default_plugins") and "_pytest.hookspec" in sys.modules
            if name == "_pytest.python" and is_ready:
                _add_our_plugin(config)

    sys.meta_path.insert(0, Finder)


def _watch_unittest(folder: str) -> None:
    import json
    import unittest

    names = set(json.loads(os.environ.get("AILANG_TEST_NAMES", "[]")))
    stops = os.environ.get("AILANG_TEST_STOP")

    def record(test: "Any", status: str, details: str) -> None:
        module = sys.modules.get(type(test).__module__)
        name = getattr(test, "_testMethodName", None) or str(test)
        entry = {
            "file": getattr(module, "__file__", None),
            "path": [type(test).__qualname__, name],
            "status": status,
            "details": details,
        }
        _append(folder + "/unittest-" + str(os.getpid()) + ".jsonl", entry)

    def watch(method: str, status: str) -> None:
        original = getattr(unittest.TextTestResult, method)

        def watched(result: "Any", test: "Any", *more: "Any") -> "Any":
            error = more[-1] if more and isinstance(more[-1], tuple) else None
            # A subtest that passes or is skipped says nothing about its test.
            if (error or method != "addSubTest") and not hasattr(test, "test_case"):
                record(test, status, result._exc_info_to_string(error, test) if error else "")
                if status == "failed" and stops:
                    result.stop()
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
        # A file that cannot be imported shows as a test of this class, and may hold a chosen one.
        is_chosen = test._testMethodName in names or type(test).__name__ == "_FailedTest"
        return run(test, result) if is_chosen else result

    if names:
        case.run = run_if_chosen

    loader: Any = unittest.TestLoader
    matches, unneeded = loader._match_path, _unneeded_files()

    def matches_if_needed(self: "Any", name: str, path: str, pattern: str) -> bool:
        return os.path.realpath(path) not in unneeded and matches(self, name, path, pattern)

    if unneeded:
        loader._match_path = matches_if_needed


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
_words = [word.rpartition("/")[2] for word in _arguments]
if _folder and next((word for word in _words if word[:1] != "-"), "") in ("tox", "nox"):
    _carry_our_variables()
elif _folder:
    _record_imports_at_exit(_folder)
    if any("AILANG_TEST_" + name in os.environ for name in ("NAMES", "UNNEEDED", "STOP")):
        _narrow_pytest()
    if "pytest" not in _words and any("test" in word for word in _words):
        _watch_unittest(_folder)
_load_the_projects_own()
