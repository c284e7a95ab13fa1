"""Loads the cases of a `*.eval.py`. That executes it, so the daemon never calls this."""

import ast
import hashlib
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from coordinator.domain.errors import BadInput
from coordinator.evals.discovery import SUITE_SUFFIX, EvalSource
from coordinator.evals.suite import Case

_ORIGINAL_PATH = frozenset(sys.path)
# The folders that suites have added to `sys.path`.
_added: set[str] = set()


def suite_title(found: EvalSource) -> str:
    """Return the first line of the suite's docstring, without executing the suite."""
    with suppress(SyntaxError, ValueError, RecursionError):
        if docstring := ast.get_docstring(ast.parse(found.text())):
            return docstring.split("\n")[0]
    return found.file.name.removesuffix(SUITE_SUFFIX)


def load_cases(found: EvalSource, root: Path) -> list[Case]:
    """Execute the suite and return its cases. Raises `BadInput`.

    The suite can import from its own folder, `root` and `root/src`.
    """
    _add_to_import_path(found.file.parent, root, root / "src")
    module = ModuleType(f"_eval_{hashlib.sha256(bytes(found.file)).hexdigest()[:12]}")
    module.__file__ = str(found.file)
    # Dataclasses look their module up.
    sys.modules[module.__name__] = module
    source = found.text()
    try:
        exec(compile(source, found.file, "exec"), module.__dict__)
    except KeyboardInterrupt:
        raise
    # pytest's own outcomes, such as a skip, do not derive from `Exception`.
    except BaseException as error:
        raise BadInput(describe_error(error, found)) from None
    cases = getattr(module, "CASES", None)
    if not (isinstance(cases, list | tuple) and cases and all(isinstance(c, Case) for c in cases)):
        raise BadInput(f"{found.path}: it must set CASES to a list of one `Case` or more.")
    names = [case.name for case in cases]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"{found.path}: two cases are called {duplicate!r}. Rename one.")
    return list(cases)


def _add_to_import_path(*folders: Path) -> None:
    """Put `folders` before those of earlier suites, and unload their modules of the same names."""
    wanted = list(dict.fromkeys(map(str, folders)))
    others = [folder for folder in _added if folder not in wanted]
    own = {file.stem for file in folders[0].iterdir()}
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], str(getattr(module, "__file__", None) or "")
        elsewhere = (folder for folder in _added if folder != wanted[0])
        if top in own and any(file.startswith(f"{folder}/{top}") for folder in elsewhere):
            del sys.modules[name]
    sys.path[:] = dict.fromkeys([*(p for p in sys.path if p not in _added), *wanted, *others])
    _added.update(folder for folder in wanted if folder not in _ORIGINAL_PATH)


def describe_error(error: BaseException, found: EvalSource) -> str:
    """Describe an exception in one line, located at the suite's last line that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(found.file)]
    if isinstance(error, SyntaxError) and not lines:
        return f"{found.path}:{error.lineno}: SyntaxError: {error.msg}"
    return f"{found.path}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"
