"""The pass rates that a project has accepted. A lower one is a failure."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from coordinator.domain.documents import dump_json, parse_object
from coordinator.domain.report import Value
from coordinator.domain.yaml_documents import validate

DEFAULT_PATH = ".ailang/evals-baseline.json"
MAX_RUNS = 1000


class Rate(Value):
    """How many of an eval's runs passed."""

    passed: Annotated[int, Field(ge=0)]
    runs: Annotated[int, Field(ge=1, le=MAX_RUNS)]

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.passed > self.runs:
            raise ValueError("`passed` cannot be more than `runs`")
        return self

    @property
    def share(self) -> Fraction:
        return Fraction(self.passed, self.runs)

    def __str__(self) -> str:
        return f"{self.passed}/{self.runs}"


Baseline = Mapping[str, Rate]


class _BaselineFile(Value):
    model_config = ConfigDict(frozen=True, extra="ignore")

    format_version: Literal[1] = 1
    evals: dict[str, Rate]


def read_baseline(text: str | None, source: str) -> Baseline:
    """Parse a baseline file. `text` is None if the project has none."""
    return {} if text is None else validate(_BaselineFile, parse_object(text, source), source).evals


def dump_baseline(baseline: Baseline) -> str:
    return (
        dump_json(_BaselineFile(evals=dict(sorted(baseline.items()))).model_dump(), indent=2) + "\n"
    )


def lowered(old: Baseline, new: Baseline) -> list[str]:
    """Return the evals whose rate is lower in `new`. An eval with no entry must always pass."""
    return [
        name for name, rate in new.items() if rate.share < (old[name].share if name in old else 1)
    ]
