"""Gets a forge's token from its variable, or from its `token_command`."""

import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from coordinator.config.schema import ForgeConfig
from coordinator.domain.documents import printable, shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.forge.interface import Unavailable
from coordinator.forge.tokens import valid_token
from coordinator.runners.masking import Secrets

_TIMEOUT = 60


class ForgeToken:
    """The `TokenSource` of one configured forge. A command's token is kept only in memory."""

    def __init__(self, options: Callable[[], ForgeConfig]) -> None:
        """`options` returns the configuration as it is now, since that can be reloaded."""
        self._options = options
        self._lock = threading.Lock()
        self._command: str | None = None
        # The last is in use. Those before it may still be valid, so they are masked too.
        self._printed: deque[str] = deque(maxlen=8)

    @property
    def printed(self) -> list[str]:
        """The latest tokens that the command has printed."""
        return list(self._printed)

    def current(self) -> str:
        options = self._options()
        if not options.token_command:
            return _from_variable(options.token_variable)
        with self._lock:
            if self._command != options.token_command:
                self._run(options.token_command)
            return self._printed[-1]

    def renew(self, refused: str) -> bool:
        if not (command := self._options().token_command):
            return False
        with self._lock:
            # Several threads may have had the same token refused.
            if not self._printed or self._printed[-1] == refused:
                self._run(command)
            return self._printed[-1] != refused

    def _run(self, command: str) -> None:
        status, output, errors = _run_command(command)
        if status != 0:
            secrets = Secrets()
            secrets.add([*self._printed, output])
            said = shorten(secrets.mask(printable(errors)).strip().rpartition("\n")[2], 300)
            message = f"The forge's `token_command` ended with status {status}. {said}".strip()
            # Unless the shell could not start it, it may only have failed to reach the forge.
            raise Unavailable(message, permanent=status in (126, 127))
        if len(output.split()) != 1:
            raise CouldNotRun(
                "The forge's `token_command` must print the token, and nothing else.",
                permanent=True,
            )
        self._printed.append(valid_token(output))
        self._command = command


def _from_variable(variable: str) -> str:
    if token := os.environ.get(variable):
        return valid_token(token)
    raise CouldNotRun(
        f"The forge needs its token in {variable}. Set it where the coordinator starts.",
        permanent=True,
    )


def _run_command(command: str) -> tuple[int, str, str]:
    """Return a command's status, output and errors. It never runs in a folder that agents write."""
    with subprocess.Popen(
        ["/bin/sh", "-c", command],
        cwd=Path.home() if Path.home().is_dir() else "/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=_TIMEOUT)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise Unavailable(
                f"The forge's `token_command` did not end within {_TIMEOUT} seconds."
            ) from None
    return process.returncode, output, errors
