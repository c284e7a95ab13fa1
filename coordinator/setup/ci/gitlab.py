"""Reads the jobs of `.gitlab-ci.yml` that must pass for a merge request or a push."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.setup.ci import ci_yaml
from coordinator.setup.ci.ci_yaml import Reference, as_list
from coordinator.setup.ci.command import CiJob, Command
from coordinator.setup.ci.expressions import as_text

FILE = ".gitlab-ci.yml"
_MAX_DEPTH, _MAX_LINES = 10, 1000
_NOT_A_CHANGE = re.compile(r"\$CI_COMMIT_TAG(?!\s*==\s*null)|==\s*['\"](schedule|web|trigger)")


def jobs(root: ProjectFolder) -> Iterator[CiJob]:
    """Yield each required job, once for each row of its matrix. Raises `BadInput`."""
    config = _with_includes(root, FILE, set())
    for name in config:
        job = _extended(config, name, _MAX_DEPTH)
        if name.startswith(".") or "script" not in job or not _is_required(job):
            continue
        before = job.get(
            "before_script", (mapping(config, "default") or config).get("before_script")
        )
        script = "\n".join(islice(_lines(config, [before, job["script"]], _MAX_DEPTH), _MAX_LINES))
        origin = f"{FILE}, job {name}"
        for row in as_list(mapping(job, "parallel").get("matrix")) or [{}]:
            given = mapping(config, "variables") | mapping(job, "variables") | mapping(row)
            env = {
                variable: as_text(mapping(value).get("value") or next(iter(as_list(value)), ""))
                for variable, value in given.items()
            }
            yield CiJob(origin, [Command(script, "", origin, env)])


def _with_includes(root: ProjectFolder, path: str, seen: set[str]) -> dict[str, Any]:
    seen.add(path)
    config, included = ci_yaml.read(root, path), dict[str, Any]()
    for item in as_list(config.get("include")):
        for glob in strings(mapping(item).get("local") or item):
            for name in root.matching(glob.removeprefix("./").lstrip("/")):
                included |= {} if name in seen else _with_includes(root, name, seen)
    return included | config


def _extended(config: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    job, merged = mapping(config, name), dict[str, Any]()
    parents = strings(job.get("extends")) if depth else []
    for part in (*(_extended(config, p, depth - 1) for p in parents if p != name), job):
        merged |= part | {"variables": mapping(merged, "variables") | mapping(part, "variables")}
    return merged


def _lines(config: dict[str, Any], value: object, depth: int) -> Iterator[str]:
    if isinstance(value, Reference) and value:
        value = mapping(config, *value[:-1]).get(value[-1])
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and depth:
        for item in value:
            yield from _lines(config, item, depth - 1)


def _is_required(job: dict[str, Any]) -> bool:
    def must_pass(part: dict[str, Any]) -> bool:
        optional = part.get("when") in ("manual", "never", "on_failure")
        return not optional and part.get("allow_failure") is not True

    only = strings(mapping(job, "only").get("refs") or job.get("only"))
    rules = [mapping(rule) for rule in as_list(job.get("rules"))] or [{}]
    return (
        must_pass(job)
        and "environment" not in job
        and not re.search(r"deploy|publish|release", as_text(job.get("stage")))
        and not (only and set(only) <= {"tags", "schedules", "web", "triggers"})
        and any(must_pass(r) and not _NOT_A_CHANGE.search(as_text(r.get("if"))) for r in rules)
    )
