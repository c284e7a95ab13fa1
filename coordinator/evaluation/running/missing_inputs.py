"""Names what the user's own checkout and shell have, and a clean checkout of the base lacks."""

import os
import re

from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.repo.ignored_files import ignored_candidates
from coordinator.repo.sprint_documents import RULES_FILE

_LISTED = 5
# Logins for private packages, which a package manager reads without the project naming them.
_PACKAGE_LOGINS = re.compile(
    r"UV_INDEX_\w+_(USERNAME|PASSWORD)|POETRY_(HTTP_BASIC|PYPI_TOKEN|REPOSITORIES)_\w+"
    r"|(NPM|NODE_AUTH|YARN_NPM_AUTH|COREPACK_NPM)_TOKEN|CARGO_REGISTRIES_\w+_TOKEN|BUNDLE_\w+__\w+"
)
# These describe the terminal or the session, and many projects mention them.
_OF_THE_SHELL = re.compile(
    r"(OLD)?PWD|SHLVL|HOSTNAME|EDITOR|PAGER|COLUMNS|LINES|DISPLAY|PS1|VIRTUAL_ENV\w*|.{1,3}"
    r"|(AILANG|COORDINATOR|SSH|XDG|LC|TERM|PYTEST)_\w+"
)


def missing_files(runner: CheckRunner, run: SuiteRun) -> list[str]:
    """Return the ignored files that are not copied, and that the failure or the project names."""
    said, checkout = _said(run), runner.directory(runner.base).path
    absent = [path for path in ignored_candidates(runner.repo) if not (checkout / path).exists()]

    def is_named(name: str) -> bool:
        code = (path for path in runner.repo.files_with(runner.base, name) if "ignore" not in path)
        as_module = file_kinds.is_code(name) and re.search(
            rf"\b{re.escape(name.partition('.')[0])}\b", said
        )
        return bool(as_module) or name in said or name.startswith(".env") or any(code)

    return [path for path in absent[:50] if is_named(path.rpartition("/")[2])][:_LISTED]


def missing_variables(runner: CheckRunner, run: SuiteRun) -> list[str]:
    """Return the variables that are not passed on, and that the failure or the project names."""
    given = {**runner.shell.env, **runner.env}
    absent = [n for n in os.environ if n not in given and not _OF_THE_SHELL.fullmatch(n)]
    patterns = "".join(f"{name}\n" for name in absent).encode()
    search = ("grep", "-Iwoh", "-F", "--no-color", "--no-line-number", "-f", "-", runner.base, "--")
    used = runner.repo.attempt(*search, ":!*.md", ":!.github", stdin=patterns).text.split()
    said = set(re.findall(r"\w+", _said(run)))
    named = [name for name in absent if name in said]
    logins = filter(_PACKAGE_LOGINS.fullmatch, absent if run.outcome == "no_setup" else ())
    return (named or [*dict.fromkeys([*logins, *(n for n in absent if n in used)])])[:_LISTED]


def missing_inputs(runner: CheckRunner, run: SuiteRun) -> str:
    """Return what to try if the run may have failed for a file or variable that it lacked."""
    advice = []
    if files := missing_files(runner, run):
        advice.append(
            f"Your checkout has {', '.join(files)}, which git does not carry. If the tests need"
            f" that, add `copy: [{', '.join(files)}]` to {RULES_FILE}."
        )
    if names := missing_variables(runner, run):
        advice.append(
            f"{', '.join(names)} is set here, but checks are not given it. If they need it, add"
            f" `env: [{', '.join(names)}]` to the evaluator in the configuration."
        )
    return " ".join([*advice, "Otherwise repair the base, then retry."]) if advice else ""


def _said(run: SuiteRun) -> str:
    return "\n".join([run.tail, *(r.message for r in run.failures())])
