"""A coding program as the judge. It reads a copy of the commit in which nothing can steer it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from coordinator.config.schema import Agent
from coordinator.domain.documents import dump_json, shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.yaml_documents import describe_errors
from coordinator.evaluation.judge.opinion import Opinion, Question
from coordinator.evaluation.judge.sanitized_tree import DIFF, SUFFIX, SanitizedTree
from coordinator.repo.checkout import remove_tree
from coordinator.runners.agent_input import AgentInput
from coordinator.runners.launch import run_agent
from coordinator.runners.process import Shell
from coordinator.runners.usage_meter import OpenMeter, UsageMeter


@dataclass(frozen=True)
class ProgramJudge:
    """A `Judge` that runs a coding program, read-only, in a `SanitizedTree`."""

    agent: Agent
    shell: Shell
    open_meter: OpenMeter = UsageMeter

    def __call__(self, question: Question) -> Opinion:
        # A judge on another provider may have been asked before.
        remove_tree(place := self.shell.folder / "exhibit")
        tree = SanitizedTree.create(question.tools.subject, place)
        folder = {"diff": DIFF, "suffix": SUFFIX, "schema": dump_json(Opinion.model_json_schema())}
        prompt = f"{question.prompts.render('judge', tools=None, folder=folder)}\n{question.case}"
        opinion, objections = self._ask(prompt, tree, question)
        if objections:
            # A judge is never resumed, so it reads again from the start. Once is dear enough.
            again = question.prompts.render("judge", "again.md", objections=objections)
            opinion, objections = self._ask(f"{prompt}\n{again}", tree, question)
        if opinion is None:
            raise CouldNotRun(f"The judge gave no verdict. {shorten(' '.join(objections), 300)}")
        return opinion

    def _ask(
        self, prompt: str, tree: SanitizedTree, question: Question
    ) -> tuple[Opinion | None, list[str]]:
        self.shell.log.line(f"Asking the judge, {self.agent.provider}.")
        agent_input = AgentInput(
            prompt, tree.folder, self.agent.timeout, read_only=True, meter=self.open_meter()
        )
        answer = run_agent(self.shell, self.agent, agent_input)
        if answer.failure:
            raise answer.failure
        try:
            opinion = tree.with_true_paths(read_opinion(answer.text))
        except ValueError as error:
            return None, [str(error)]
        return opinion, question.objections(opinion)


def read_opinion(text: str) -> Opinion:
    """Return the opinion that `text` ends with. An earlier one may be quoted from the work."""
    decoder, found, end = json.JSONDecoder(), [], 0
    for start in re.finditer(r'\{\s*"', text[-200_000:]):
        with suppress(ValueError, RecursionError):
            if start.start() >= end:
                value, end = decoder.raw_decode(start.string, start.start())
                if "design_fidelity" in value:
                    found.append((value, start.string[end:]))
    if any(value != found[-1][0] for value, _ in found):
        raise ValueError("The answer holds several opinions. Give one JSON object.")
    if not found or found[-1][1].strip("` \t\r\n"):
        raise ValueError("The answer does not end with the JSON object.")
    try:
        return Opinion.model_validate(found[-1][0])
    except ValidationError as error:
        raise ValueError(f"The JSON object is wrong: {describe_errors(error.errors())}") from None
