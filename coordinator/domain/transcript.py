"""What an agent did, in the same terms for every provider."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from coordinator.domain.documents import dump_json


@dataclass(frozen=True)
class Said:
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any]

    def __str__(self) -> str:
        return f"> {self.name} {dump_json(dict(self.arguments))}"


@dataclass(frozen=True)
class ToolResult:
    output: str
    failed: bool = False

    def __str__(self) -> str:
        lead = "! " if self.failed else "< "
        return "\n".join(lead + line for line in self.output.rstrip().split("\n"))


@dataclass(frozen=True)
class Notice:
    """From the program and not the model: a retry, a warning, a line that is not its format."""

    text: str

    def __str__(self) -> str:
        return f"[{self.text}]"


Step = Said | ToolCall | ToolResult | Notice
