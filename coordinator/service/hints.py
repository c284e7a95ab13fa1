"""Handles signs of change on a forge, such as webhooks. They only cause a sync."""

import os
from collections.abc import Mapping, Sequence

from coordinator.domain.errors import Forbidden, Unauthorized
from coordinator.domain.sprint import ForgeAddress
from coordinator.forge import webhooks
from coordinator.forge.registry import FORGES
from coordinator.queue import job_queue
from coordinator.service.context import Context
from coordinator.store import pull_records, signals, sprints


def request_sync(ctx: Context, forge: ForgeAddress, sprint_ids: Sequence[str]) -> None:
    """Mark the sprints' pull requests for a sync, and make any merge that waits due now."""
    if not sprint_ids:
        return
    with ctx.db.write() as tx:
        for sprint_id in sprint_ids:
            pull_records.mark(tx, sprint_id, forge)
            if sprints.get(tx, sprint_id).sprint.held:
                job_queue.make_due(tx, sprint_id)


def handle_webhook(ctx: Context, kind: str, headers: Mapping[str, str], body: bytes) -> int:
    """Check a webhook's signature, request a sync of the sprints it is about, and count them."""
    secrets = {
        address: secret
        for address, options in ctx.settings.forges.items()
        if address.type == kind and (secret := os.environ.get(options.webhook_secret_env or ""))
    }
    if not secrets:
        raise Forbidden(f"No {kind} forge has a webhook secret. Set `webhook_secret_env`.")
    signers = [a for a, secret in secrets.items() if FORGES[kind].is_signed(secret, headers, body)]
    if not signers:
        raise Unauthorized("The webhook's signature is missing or wrong. Check its secret.")
    hint, count = FORGES[kind].read_hint(headers, body), 0
    for address in signers:
        if hint and hint.repo.casefold() == address.repo.casefold():
            concerned = _concerned(ctx, address, hint)
            request_sync(ctx, address, concerned)
            if not concerned and (hint.numbers or hint.branches):
                ctx.forges.with_other_changes.add(address)
            if hint.issues:
                ctx.forges.with_issue_changes.add(address)
                ctx.db.signals.publish([signals.ISSUES])
            count += len(concerned)
    return count


def _concerned(ctx: Context, forge: ForgeAddress, hint: webhooks.Hint) -> list[str]:
    """Return the ids of the open sprints whose pull request, branch or commit `hint` names."""
    with ctx.db.read() as tx:
        found = [
            (row.data.number, sprints.get(tx, row.sprint_id).sprint)
            for row in pull_records.of_open_sprints(tx, forge)
        ]
    return [
        sprint.sprint_id
        for number, sprint in found
        if number in hint.numbers or sprint.branch in hint.branches or sprint.commit in hint.commits
    ]
