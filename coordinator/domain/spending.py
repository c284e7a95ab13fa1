"""The tokens and money that agents use. None means unknown, which is never the same as zero."""

from dataclasses import astuple, dataclass, replace
from typing import Protocol

from pydantic import computed_field

from coordinator.domain.report import Value


class Prices(Protocol):
    """A model's prices, in US dollars for a million tokens."""

    @property
    def input(self) -> float: ...
    @property
    def output(self) -> float: ...
    @property
    def cached(self) -> float | None: ...


@dataclass(frozen=True)
class Usage:
    """The tokens and the cost of one or more calls to a model."""

    # All that the model read, from its cache or not.
    input_tokens: int | None = None
    output_tokens: int | None = None
    # The part of `input_tokens` that came from the cache.
    cached_tokens: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Usage(*(None if None in pair else sum(pair) for pair in pairs))

    def priced(self, prices: Prices | None) -> "Usage":
        """Return the usage with its cost at the user's `prices`, which replaces any estimate."""
        if prices is None or self.input_tokens is None or self.output_tokens is None:
            return self
        cached = self.cached_tokens or 0
        micro = (
            (self.input_tokens - cached) * prices.input
            + cached * (prices.input if prices.cached is None else prices.cached)
            + self.output_tokens * prices.output
        )
        return replace(self, cost_usd=micro / 1e6)


NOTHING = Usage(0, 0, 0, 0.0)


class Spend(Value):
    """The total usage of some runs of agents. It counts only the tokens that were reported."""

    runs: int
    runs_of_unknown_cost: int
    known_cost_usd: float
    runs_of_unknown_tokens: int
    input_tokens: int
    output_tokens: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cost_usd(self) -> float | None:
        return None if self.runs_of_unknown_cost else self.known_cost_usd

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens
