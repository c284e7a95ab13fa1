"""What agents use up. None is unknown, which is never the same as zero."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Usage:
    # All that the model read, from its cache or not.
    input_tokens: int | None = None
    output_tokens: int | None = None
    # The part of `input_tokens` that came from the cache.
    cached_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)


NOTHING = Usage(0, 0, 0, 0.0)


@dataclass(frozen=True)
class Spend:
    """The sum over some runs."""

    runs: int = 0
    runs_of_unknown_cost: int = 0
    known_cost_usd: float = 0
    runs_of_unknown_tokens: int = 0
    known_tokens: int = 0

    @classmethod
    def of(cls, usages: Iterable[Usage]) -> Self:
        found = list(usages)
        return cls(
            len(found),
            sum(usage.cost_usd is None for usage in found),
            round(sum(usage.cost_usd or 0 for usage in found), 6),
            sum(usage.input_tokens is None for usage in found),
            sum(usage.tokens for usage in found),
        )

    @property
    def cost_usd(self) -> float | None:
        return None if self.runs_of_unknown_cost else self.known_cost_usd
