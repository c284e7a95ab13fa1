"""A model that follows a script, and objects when the script no longer fits the product."""

from collections import deque

from pydantic_ai import messages as parts
from pydantic_ai.models.function import AgentInfo, FunctionModel

from coordinator.domain.documents import shorten
from coordinator.evals.suite import Script


class StaleScript(Exception):
    pass


class ScriptedModel(FunctionModel):
    def __init__(self, script: Script) -> None:
        super().__init__(self._turn, model_name="scripted")
        self.left = deque(script)

    def _turn(self, history: list[parts.ModelMessage], _info: AgentInfo) -> parts.ModelResponse:
        for part in history[-1].parts if len(history) > 1 else ():
            # Anything else is the loop's objection to a tool, an argument or the final answer.
            if not (isinstance(part, parts.ToolReturnPart) and part.outcome == "success"):
                objection = shorten(str(getattr(part, "content", part)), 300)
                raise StaleScript(f"its last turn was refused: {objection}")
        if not self.left:
            raise StaleScript("it ends before the final answer")
        turn = self.left.popleft()
        if isinstance(turn, str):
            return parts.ModelResponse([parts.TextPart(turn)])
        return parts.ModelResponse([parts.ToolCallPart(turn.name, dict(turn.arguments))])
