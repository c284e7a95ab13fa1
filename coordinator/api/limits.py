"""The limits on requests, and the errors for passing them."""

from dataclasses import dataclass

from coordinator.domain.errors import CoordinatorError, CouldNotRun

MAX_URL = 16 * 1024
MAX_HEADERS = 32 * 1024


@dataclass(frozen=True)
class Limits:
    """The limits on how long a request may take to arrive, and on how many may be open."""

    head_seconds: float = 10
    body_seconds: float = 30
    # Half of the 1,024 descriptors that a process usually gets; jobs need the rest.
    connections: int = 512
    # Half of the connections, so that those who wait cannot shut out those who would wake them.
    waiters: int = 256


class TooSlow(CoordinatorError):
    """A request's headers or body did not arrive in time."""

    status = 408

    def __init__(self, part: str, seconds: float) -> None:
        super().__init__(f"The request's {part} did not arrive within {seconds:g} seconds.")


class LongURL(CoordinatorError):
    """A request's URL is over `MAX_URL`."""

    status = 414

    def __init__(self) -> None:
        super().__init__(f"The URL is over the limit of {MAX_URL} bytes. Shorten it.")


class LargeHeaders(CoordinatorError):
    """A request's headers are over `MAX_HEADERS`."""

    status = 431

    def __init__(self) -> None:
        super().__init__(f"The headers are over the limit of {MAX_HEADERS} bytes. Send fewer.")


class Busy(CouldNotRun):
    """The server has as many connections or waiting requests as it allows."""

    def __init__(self, limit: int, what: str) -> None:
        super().__init__(f"The coordinator is at its limit of {limit} {what}. Try again shortly.")
