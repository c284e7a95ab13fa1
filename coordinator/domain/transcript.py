"""The steps of an agent's run, in one form for every provider."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from coordinator.domain.documents import dump_json


@dataclass(frozen=True)
class ModelText:
    """Text that the model wrote."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ToolCall:
    """The model's call of a tool."""

    name: str
    arguments: Mapping[str, Any]

    def __str__(self) -> str:
        return f"> {self.name} {dump_json(dict(self.arguments))}"


@dataclass(frozen=True)
class ToolResult:
    """The output of a tool call."""

    output: str
    failed: bool = False

    def __str__(self) -> str:
        lead = "! " if self.failed else "< "
        return "\n".join(lead + line for line in self.output.rstrip().split("\n"))


@dataclass(frozen=True)
class Notice:
    """Text from the program and not the model: a retry, a warning, or an unreadable line."""

    text: str

    def __str__(self) -> str:
        return f"[{self.text}]"


Step = ModelText | ToolCall | ToolResult | Notice
