"""A model that follows a script, and raises when the script no longer fits the product."""

from collections import deque

from pydantic_ai import messages as parts
from pydantic_ai.models.function import AgentInfo, FunctionModel

from coordinator.domain.documents import shorten
from coordinator.evals.suite import Script


class StaleScript(Exception):
    """A script does not fit the agent's tools, or has too few or too many turns."""


class ScriptedModel(FunctionModel):
    """A model that gives the script's turns as its answers."""

    def __init__(self, script: Script) -> None:
        super().__init__(self._turn, model_name="scripted")
        self.remaining = deque(script)

    def _turn(self, history: list[parts.ModelMessage], _info: AgentInfo) -> parts.ModelResponse:
        for part in history[-1].parts if len(history) > 1 else ():
            # Any other part means that the loop rejected a tool, an argument or the final answer.
            if not (isinstance(part, parts.ToolReturnPart) and part.outcome == "success"):
                objection = shorten(str(getattr(part, "content", part)), 300)
                raise StaleScript(f"its last turn was refused: {objection}")
        if not self.remaining:
            raise StaleScript("it ends before the final answer")
        turn = self.remaining.popleft()
        if isinstance(turn, str):
            return parts.ModelResponse([parts.TextPart(turn)])
        return parts.ModelResponse([parts.ToolCallPart(turn.name, dict(turn.arguments))])
