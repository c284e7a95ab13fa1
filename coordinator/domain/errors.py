"""Every expected failure, with the HTTP status and exit code that report it."""


class CoordinatorError(Exception):
    """A failure whose message is meant for the user. `details` are added to an HTTP reply."""

    status = 400
    exit_code = 1

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


class BadInput(CoordinatorError):
    """A request, message or file is malformed."""


class UsageError(CoordinatorError):
    """The command line or the configuration is wrong."""

    exit_code = 2


class Unauthorized(CoordinatorError):
    """The request has no valid token or signature."""

    status = 401


class Forbidden(CoordinatorError):
    """The caller is not allowed to do this."""

    status = 403


class NotFound(CoordinatorError):
    """The sprint, message or other thing that was named does not exist."""

    status = 404


class Conflict(CoordinatorError):
    """The request is not possible in the present state."""

    status = 409


class TooLarge(CoordinatorError):
    """An input is over its size limit."""

    status = 413


class CouldNotRun(CoordinatorError):
    """Something could not run, which is neither a pass nor a fail.

    `permanent` says that another try would end the same way. `until` says that it would before that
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
    """The running job must stop, because its sprint moved on or the process is stopping."""


class Postponed(Exception):
    """The job must wait until `until` for something outside, and frees its worker meanwhile."""

    def __init__(self, reason: str, until: float) -> None:
        super().__init__(reason)
        self.until = until
