"""Checks that the work took out of CI, or that it lets fail there or in a build file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import yaml

from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput
from coordinator.domain.yaml_documents import parse_yaml
from coordinator.evaluation import file_kinds
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.sentences import Sentence
from coordinator.evaluation.protected import configures_ci
from coordinator.evaluation.strictness.loosening import Loosening

_CHECK = re.compile(
    r"(?i)(?<![\w./$-])(\w*tests?|jest|mocha|ava|tox|nox|[\w-]*lint|ruff|flake8|black|prettier|biome"
    r"|vet|gofmt|staticcheck|clippy|pre-commit|mypy|pyright|tsc|type-?check|check|coverage|audit"
    r"|bandit|govulncheck)(?![\w./=])|golangci|[./_](check|verify|validate)\w*\b"
)
_NO_CHECK = re.compile(r"#|echo |test -|(if|cd|mkdir|rm|cp|export) |.*\b(install|add|get|upload)\b")
_COMMAND_KEYS = {"run", "script", "command", "commands", "uses", "bash", "test_script"}
# The keys and values with which a job or a step does not run, or may fail.
_TOLERATING = re.compile(
    r"(?i)(continue-?on-?error|allow_failure|soft_fail): (\$\{\{ *)?(true|yes)\b.*"
    r"|(if|condition|enabled): (\$\{\{ *)?false\b[ }]*|when: (never|manual)|failure: ignore"
)
_IGNORES_EXIT_CODE = re.compile(
    r""" *(\|\| *(true\b|:|exit 0|echo\b[^"]*("[^"]*"$)?)|; *(true|exit 0)\b|--exit-zero)"""
    r"|^-(?=\w)"
)
_ABOUT_CI = r"\b(ci|workflows?|pipelines?|github actions?|travis|jobs?|steps?)\b"
_LOOSENS = (
    r"(?<!was )(?<!were )(?<!been )"
    r"\b(remov|drop|delet|disabl|skip|allow|replac|migrat|mov|switch|simplif|merg|clean|stop|let\b)"
    r"|optional|non-?blocking|continue-on-error|allow_failure"
)


@dataclass(frozen=True)
class CheckStep:
    """A command that tests or checks the code."""

    path: str
    line: int
    # Without whatever ignores its exit code.
    command: str
    may_fail: bool


def loosened_steps(files: Iterable[EditedFile], task: list[Sentence]) -> Iterator[Loosening]:
    """Yield each check that had to pass on the base, and now may fail or is gone from CI."""
    chosen = [f for f in files if configures_ci(f.old_path or f.path) or _has_commands(f.path)]
    old = [step for file in chosen for step in _steps(file.path, file.old) if not step.may_fail]
    new = [step for f in chosen if f.new_path for step in _steps(f.path, f.new) if _counts(f, step)]
    required = {step.command for step in new if not step.may_fail and configures_ci(step.path)}
    is_replaced = bool(required - {step.command for step in old})
    if any(s.has(_ABOUT_CI) and s.has(r"\b(red|green|fail\w*|pass(es)?)\b") for s in task):
        # Where CI is to pass again, one new command takes the place of one old command.
        is_replaced = is_replaced and len(required) >= len(
            {s.command for s in old if configures_ci(s.path)}
        )
    is_asked = any(s.has(_ABOUT_CI) and s.asks(_LOOSENS) for s in task)
    staying = {file.path for file in chosen if file.new_path}
    for was in {(step.path, step.command): step for step in old}.values():
        same = [step for step in new if (step.path, step.command) == (was.path, was.command)]
        in_ci, shown = configures_ci(was.path), f"`{shorten(was.command, 80)}`"
        if any(not step.may_fail for step in same) or (in_ci and was.command in required):
            continue
        if same:
            issue = f"{shown} had to pass, and now it is allowed to fail or does not run."
            fix = "Let its failure count again, and make it pass."
            yield Loosening(was.path, same[0].line, issue, fix, in_ci, is_asked)
        elif in_ci and not (is_replaced or any(_extends(c, was.command) for c in required)):
            issue = f"CI ran {shown} at line {was.line} of the base's copy, and no longer does."
            fix = "Keep the step, and make it pass."
            yield Loosening(was.path, None, issue, fix, was.path in staying, is_asked)


def _extends(command: str, old: str) -> bool:
    return set(old.split()) <= set(command.split())


def _has_commands(path: str) -> bool:
    return bool(file_kinds.build_file(path)) and not file_kinds.is_test(path)


def _counts(file: EditedFile, step: CheckStep) -> bool:
    """Return whether a step can still run, which it cannot in a workflow that was moved away."""
    return configures_ci(step.path) or not configures_ci(file.old_path or "")


def _steps(path: str, text: str) -> Iterator[CheckStep]:
    lines = [(number, line, False) for number, line in enumerate(text.split("\n"), 1)]
    if path.endswith((".yml", ".yaml")):
        try:
            # This refuses a document whose aliases would take too long to follow.
            parse_yaml(text, path)
            lines = list(_commands(yaml.compose(text, yaml.SafeLoader), False, False))
        except (BadInput, yaml.YAMLError):
            lines = [(n, re.sub(r"^[\s-]*(\w+: )?", "", line), False) for n, line, _ in lines]
    for number, line, may_fail in lines:
        for part in line[:1000].strip().split(" && "):
            command = " ".join(_IGNORES_EXIT_CODE.sub("", part).split()).rstrip(",")
            command = re.sub(r"@[\w.]+$", "", command)
            if _CHECK.search(command) and not _NO_CHECK.match(command):
                ignored = bool(_IGNORES_EXIT_CODE.search(line[:1000].strip()))
                yield CheckStep(path, number, command, may_fail or ignored)


def _commands(
    node: yaml.Node | None, is_command: bool, may_fail: bool
) -> Iterator[tuple[int, str, bool]]:
    """Yield each line of a workflow's commands, with its number and whether it may fail."""
    if isinstance(node, yaml.MappingNode):
        settings = (f"{k.value}: {v.value}" for k, v in node.value if isinstance(v.value, str))
        may_fail = may_fail or any(map(_TOLERATING.fullmatch, settings))
        for key, value in node.value:
            yield from _commands(value, str(key.value) in _COMMAND_KEYS, may_fail)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _commands(item, is_command, may_fail)
    elif isinstance(node, yaml.ScalarNode) and is_command:
        first = node.start_mark.line + 1 + (node.style in ("|", ">"))
        yield from ((n, line, may_fail) for n, line in enumerate(node.value.split("\n"), first))
