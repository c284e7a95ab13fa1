"""Names the process that holds a job, so that a dead one's job is taken over at once."""

import os
import uuid

import psutil


def new_holder() -> str:
    return f"{os.getpid()}:{psutil.Process().create_time():.0f}:{uuid.uuid4().hex[:8]}"


def is_alive(holder: str) -> bool:
    pid, started, _ = holder.split(":")
    try:
        process = psutil.Process(int(pid))
        # The start time tells a reused process id apart; it wavers with the system clock.
        same = abs(process.create_time() - float(started)) <= 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
