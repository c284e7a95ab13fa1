"""What a judge must answer, and what is wrong with an answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Protocol

from pydantic import BaseModel, Field

from coordinator.domain.rubric import POINTS
from coordinator.evaluation.judge.tools import JudgeTools
from coordinator.runners.prompts import Prompts


class Citation(BaseModel):
    file: str
    line: int
    quote: str = Field(description="Text that stands on that line, copied exactly.")


class Ruling(BaseModel):
    number: int = Field(description="Its number in the case.")
    met: bool
    reason: str
    citations: list[Citation] = Field([], description="The code that shows or refutes it.")


class JudgeProblem(BaseModel):
    file: str | None = None
    line: int | None = None
    issue: str
    suggestion: str


class AskedFor(BaseModel):
    number: int = Field(description="The changed test's number.")
    design_quote: str = Field(description="The line of the design doc that asks for the change.")


class Opinion(BaseModel):
    design_fidelity: Annotated[int, Field(ge=0, le=POINTS["design_fidelity"])]
    notes: str
    criteria: list[Ruling]
    problems: list[JudgeProblem] = []
    asked_for: list[AskedFor] = []
    requests: list[Ruling] = []


@dataclass(frozen=True)
class Question:
    """What a judge is asked, with its tools and the test that its answer must pass."""

    prompts: Prompts
    case: str
    tools: JudgeTools
    # What is wrong with an opinion, to be told to the judge for another try.
    objections: Callable[[Opinion], list[str]]


class Judge(Protocol):
    """Keeps nothing from one question to the next. Raises `CouldNotRun` if it has no opinion."""

    def __call__(self, question: Question) -> Opinion: ...
