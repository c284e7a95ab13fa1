"""Every expected failure, with the HTTP status and exit code that report it."""


class CoordinatorError(Exception):
    """A failure whose message is meant for the user. `details` join it in an HTTP reply."""

    status = 400
    exit_code = 1

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


class BadInput(CoordinatorError):
    pass


class UsageError(CoordinatorError):
    exit_code = 2


class Unauthorized(CoordinatorError):
    status = 401


class Forbidden(CoordinatorError):
    status = 403


class NotFound(CoordinatorError):
    status = 404


class Conflict(CoordinatorError):
    status = 409


class TooLarge(CoordinatorError):
    status = 413


class CouldNotRun(CoordinatorError):
    """Neither pass nor fail.

    `permanent` says that another try would end the same way, and `until` that it would before that
    time, in seconds since the epoch.
    """

    status = 503
    exit_code = 3

    def __init__(
        self, message: str, *, permanent: bool = False, until: float | None = None
    ) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.until = until


class Interrupted(Exception):
    """The work in hand is no longer wanted: its sprint moved on, or the process is stopping."""


class Postponed(Exception):
    """The job waits for something outside. It holds no worker until then."""

    def __init__(self, reason: str, until: float) -> None:
        super().__init__(reason)
        self.until = until
