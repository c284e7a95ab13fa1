"""Postpones a merge while the forge's merge queue has its pull request, or another sprint's."""

import math

from coordinator.domain.errors import CouldNotRun
from coordinator.forge.interface import PullQueued
from coordinator.jobs.batch import queue_behind
from coordinator.jobs.pulls.pending_merge import LONGEST_REFUSAL, PendingMerge

_LONGEST_IN_QUEUE = 86400
_LONGEST_PAUSE_FOR_QUEUE_REQUEST = 10


def await_queue(merge: PendingMerge) -> None:
    """Postpone the merge while the forge's queue has it, and fail it if the queue drops it.

    The merge stays issued meanwhile, since the forge may make it at any moment.
    """
    record = merge.record()
    if not (record.number and record.queued and record.queued.step == merge.run.sprint.step):
        return
    entry = PullQueued(record.queued.request, record.queued.last_event)
    state = merge.forge.queue_state(record.number, entry)
    pull = merge.read_pull()
    if (pull.state, pull.head) == ("open", merge.commit):
        if state.stage == "queued":
            merge.postpone("checks", "It is in the forge's merge queue.", _LONGEST_IN_QUEUE)
        if state.stage == "requested":
            reason = "The forge is adding it to its merge queue."
            longest = _LONGEST_PAUSE_FOR_QUEUE_REQUEST
            merge.postpone("refusal", reason, LONGEST_REFUSAL, longest_pause=longest)
    merge.sync_pull()
    merge.update_record(queued=None)
    if state.stage == "removed":
        raise CouldNotRun(
            f"{state.detail or 'Someone'} removed the pull request from the merge queue. Its"
            " page says why. Approve it again to put it back.",
            permanent=True,
        )
    if state.stage == "refused":
        merge.postpone_refused(state.detail)


def await_turn(merge: PendingMerge) -> None:
    """Postpone the merge while another sprint is in the forge's queue.

    The two are not tested together yet, and that queue would drop one that conflicts.
    """
    for other in queue_behind(merge.run):
        entry = merge.record(other.sprint_id).queued
        if entry and entry.step == other.step:
            merge.postpone("turn", f"{other.sprint_id} is in the merge queue first.", math.inf)
