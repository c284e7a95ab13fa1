"""Pydantic field types for the rules in `names` and `times`."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from coordinator.domain import names, times
from coordinator.domain.errors import BadInput


def _checked(rule: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return `rule` as a Pydantic validator, which must raise `ValueError`."""

    def check(value: Any) -> Any:
        try:
            return rule(value)
        except BadInput as error:
            raise ValueError(str(error)) from None

    return check


SprintId = Annotated[str, AfterValidator(_checked(names.sprint_id))]
Branch = Annotated[str, AfterValidator(_checked(names.branch))]
Commit = Annotated[str, AfterValidator(_checked(names.commit))]
RepositoryPath = Annotated[str, AfterValidator(_checked(names.repository_path))]
Mailbox = Annotated[str, AfterValidator(_checked(names.mailbox))]
Duration = Annotated[float, BeforeValidator(_checked(times.duration))]
Timeout = Annotated[Duration, Field(gt=0)]
