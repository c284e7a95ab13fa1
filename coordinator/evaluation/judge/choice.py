"""Which judge an evaluator's configuration names."""

from coordinator.config.schema import Agent
from coordinator.evaluation.judge.model import ModelJudge
from coordinator.evaluation.judge.opinion import Judge
from coordinator.evaluation.judge.program import ProgramJudge
from coordinator.runners.process import Shell
from coordinator.runners.usage_meter import OpenMeter, UsageMeter


def judge_of(agent: Agent | None, shell: Shell, open_meter: OpenMeter = UsageMeter) -> Judge | None:
    if agent is None or agent.provider is None or agent.invoke:
        return None
    return (ModelJudge if agent.provider == "model" else ProgramJudge)(agent, shell, open_meter)
