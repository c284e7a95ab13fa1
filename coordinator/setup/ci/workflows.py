"""Reads the jobs of GitHub, Gitea and Forgejo Actions that must pass for a change."""

import fnmatch
import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from coordinator.domain.errors import BadInput
from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.setup.ci import actions, ci_yaml, shell
from coordinator.setup.ci.ci_yaml import as_list
from coordinator.setup.ci.command import CiJob, Command
from coordinator.setup.ci.expressions import as_text, interpolate, is_true

_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")
_MAX_COMBINATIONS, _MAX_DEPTH = 256, 4
_OTHER_SYSTEM = re.compile(r"windows|macos|\bosx\b|darwin", re.IGNORECASE)
_UNUSUAL = re.compile(
    r"pypy|graal|nightly|beta|-dev|\dt\b|lowest|oldest|\bmin|msrv|arm|musl|wasm|\b(main|next)\b"
)
# A job with one of these actions corrects a change instead of failing it.
_COMMITS_FIXES = re.compile(r"autofix-ci/|git-auto-commit|add-and-commit")
# These serve to report results, and the checks work without them.
_REPORTING_SECRET = re.compile(r"secrets\.(github_token|\w*(codecov|coveralls|turbo)\w*)", re.I)


def files(root: ProjectFolder) -> list[str]:
    return [
        name for f in _FOLDERS for end in ("yml", "yaml") for name in root.matching(f"{f}/*.{end}")
    ]


def jobs(root: ProjectFolder, path: str, branch: str | None) -> Iterator[CiJob]:
    """Yield the jobs of one workflow, for a change to `branch`. Raises `BadInput`."""
    workflow = ci_yaml.read(root, path)
    if not workflow.get("on") or not mapping(workflow, "jobs"):
        raise BadInput(f"{path} is not a workflow: it needs `on` and `jobs`.")
    refs = {"push": f"refs/heads/{branch or 'main'}"}
    events = [
        {"event_name": event, "ref": ref, "ref_type": "branch", "event": {"ref": ref}}
        for event in _events(workflow.get("on"), branch)
        for ref in [refs.get(event, "refs/pull/1/merge")]
    ]
    if events:
        yield from _jobs(_Scope(root, path, events, {"inputs": {}}), workflow)


def _events(on: object, branch: str | None) -> Iterator[str]:
    triggers = mapping(on) or dict.fromkeys(strings(on))
    for event in ("pull_request", "merge_group", "push"):
        filters = mapping(triggers, event)
        branches, types = strings(filters.get("branches")), strings(filters.get("types"))
        only_tags = "tags" in filters and not {"branches", "branches-ignore"} & filters.keys()
        names = [branch] if branch else ["main", "master"]
        names += ["main", "master"] * (event != "push")
        elsewhere = branches and not any(fnmatch.filter(names, glob) for glob in branches)
        no_change = types and not {"opened", "synchronize", "checks_requested"} & set(types)
        if event in triggers and not (only_tags or elsewhere or no_change):
            yield event


@dataclass(frozen=True)
class _Scope:
    """What the expressions and the steps in one part of a workflow can see."""

    root: ProjectFolder
    origin: str
    events: list[dict[str, Any]]
    context: dict[str, Any]
    folder: str = ""
    depth: int = 0

    def with_context(self, **context: Any) -> "_Scope":
        return replace(self, context=self.context | context)

    def text(self, value: object) -> str:
        text = re.sub(r"\$\{\{\s*github\.workspace\s*\}\}", "${GITHUB_WORKSPACE}", as_text(value))
        return interpolate(text, self.context)

    def texts(self, values: object) -> dict[str, str]:
        return {name: self.text(value) for name, value in mapping(values).items()}

    def inside(self, part: dict[str, Any]) -> "_Scope":
        """Return the scope within a workflow, job or step, which may set variables or a folder."""
        scope = self.with_context(env=self.context.get("env", {}) | self.texts(part.get("env")))
        given = (mapping(part, "defaults", "run") or part).get("working-directory")
        if given is None:
            return scope
        path = shell.substituted(scope.text(given), {"GITHUB_WORKSPACE": "."})
        return replace(scope, folder=shell.joined("", path))

    def is_required(self, part: dict[str, Any]) -> bool:
        """Return whether a job or step can run for a change, and must succeed."""
        if is_true(part.get("continue-on-error") or False, self.context):
            return False
        contexts = (self.context | {"github": event} for event in self.events)
        return any(is_true(part.get("if", True), context) is not False for context in contexts)


def _jobs(outer: _Scope, workflow: dict[str, Any]) -> Iterator[CiJob]:
    outer = outer.inside(workflow)
    for name, given in mapping(workflow, "jobs").items():
        job, seen = mapping(given), []
        for matrix in _combinations(mapping(job, "strategy").get("matrix")):
            scope = outer.with_context(runner={"os": "Linux"}, **matrix).inside(job)
            if _OTHER_SYSTEM.search(scope.text(job.get("runs-on"))) or not scope.is_required(job):
                continue
            if re.search(r"pypi|prod|release|pages|deploy|npm", str(job.get("environment")), re.I):
                continue
            if any(
                _COMMITS_FIXES.search(str(mapping(s).get("uses")))
                for s in as_list(job.get("steps"))
            ):
                continue
            if called := _local_definition(scope, job, ("",)):
                path, inner = called
                inputs = _inputs(scope, job, mapping(inner, "on", "workflow_call"))
                fresh = _Scope(scope.root, path, scope.events, {"inputs": inputs})
                found = list(_jobs(replace(fresh, depth=scope.depth + 1), inner))
            else:
                scope = replace(scope, origin=f"{scope.origin}, job {name}")
                steps = [job] if "uses" in job else as_list(job.get("steps"))
                found = [CiJob(scope.origin, list(_steps(scope, steps)))]
            yield from (one for one in found if one not in seen)
            seen += found


def _combinations(matrix: object) -> list[dict[str, Any]]:
    """Return the contexts of a matrix, those closest to an ordinary machine first."""
    if isinstance(matrix, str):
        return [{}]
    table = mapping(matrix)
    axes = {k: as_list(v) for k, v in table.items() if k not in ("include", "exclude")}
    values = islice(product(*axes.values()), _MAX_COMBINATIONS) if axes else ()
    excluded = [mapping(item).items() for item in as_list(table.get("exclude"))]
    rows = [dict(zip(axes, row, strict=True)) for row in values]
    rows = [r for r in rows if not any(e and all(r.get(k) == v for k, v in e) for e in excluded)]
    added = []
    for extra in map(mapping, as_list(table.get("include"))):
        fitting = [r for r in rows if all(r[k] == v for k, v in extra.items() if k in axes)]
        for row in fitting:
            row.update(extra)
        added += [] if fitting else [extra]

    def distance(row: dict[str, Any]) -> tuple[bool, bool]:
        text = " ".join(str(value) for value in row.values()).lower()
        return bool(_UNUSUAL.search(text)), f"3.{sys.version_info.minor}" not in text

    return [{"matrix": row} for row in sorted([*rows, *added] or [{}], key=distance)]


def _local_definition(
    scope: _Scope, part: dict[str, Any], names: tuple[str, ...]
) -> tuple[str, dict[str, Any]] | None:
    """Return the path and content of the repository's own workflow or action that `part` uses."""
    uses = as_text(part.get("uses"))
    if uses.startswith("./") and scope.depth < _MAX_DEPTH:
        for path in (posixpath.normpath(posixpath.join(uses, name)) for name in names):
            if scope.root.has(path):
                return path, ci_yaml.read(scope.root, path)
    return None


def _inputs(scope: _Scope, caller: dict[str, Any], called: dict[str, Any]) -> dict[str, Any]:
    declared = mapping(called, "inputs")
    given: dict[str, Any] = {name: mapping(i).get("default") for name, i in declared.items()}
    for name, text in scope.texts(caller.get("with")).items():
        is_flag = mapping(declared, name).get("type") == "boolean"
        given[name] = text == "true" if is_flag else text
    return given


def _steps(outer: _Scope, steps: list[Any]) -> Iterator[Command]:
    obstacle = None
    for number, step in enumerate(map(mapping, steps), 1):
        scope = outer.inside(step)
        if not scope.is_required(step):
            continue
        uses, inputs = scope.text(step.get("uses")), scope.texts(step.get("with"))
        origin = f"{scope.origin}, step {' '.join(as_text(step.get('name') or number).split())}"
        command = Command("", scope.folder, origin, scope.context["env"], obstacle=obstacle)
        own_variables = _REPORTING_SECRET.sub("", " ".join(scope.texts(step.get("env")).values()))
        if "secrets." in own_variables:
            command = replace(command, obstacle="it needs a secret")
        if "run" in step:
            if not re.match(r"(ba)?sh\b", scope.text(step.get("shell") or "bash")):
                command = replace(command, obstacle="it is not a shell script")
            yield replace(command, text=scope.text(step["run"]))
        elif action := _local_definition(scope, step, ("action.yml", "action.yaml")):
            inner = scope.with_context(inputs=_inputs(scope, step, action[1]))
            inner = replace(inner, origin=origin, folder="", depth=scope.depth + 1)
            yield from _steps(inner, as_list(mapping(action[1], "runs").get("steps")))
        elif "actions/checkout" in uses and re.match(r"[\w.-]+/", inputs.get("repository", "")):
            obstacle = "it works on another repository"
        elif uses:
            yield from actions.commands(replace(command, folder=""), uses, inputs)
