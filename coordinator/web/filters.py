"""Template filters that format values for the pages."""

import json
import re
from datetime import UTC, datetime
from urllib.parse import quote

from markupsafe import Markup, escape

from coordinator.domain.spending import Spend
from coordinator.queue.kinds import KINDS
from coordinator.web.characters import revealed

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_LABELS: dict[str, str] = {
    "needs_human_review": "Escalated",
    "tests_pass": "Tests",
    "lint_clean": "Lint",
    "submit": "Submitted",
    "implementation_complete": "Handed in",
    "approve": "Approved",
    "reject": "Rejected",
    "answer": "Answered",
    "retry": "Retried",
    "dispute": "Disputed",
    "cancel": "Cancelled",
    **{kind: spec.label for kind, spec in KINDS.items()},
}


def label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def dollars(amount: float) -> str:
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def cost(spend: Spend) -> str:
    """Format the cost of some runs. An unknown part is never shown as zero."""
    if spend.runs_of_unknown_cost and not spend.known_cost_usd:
        return "unknown"
    return dollars(spend.known_cost_usd) + " + unknown" * bool(spend.runs_of_unknown_cost)


def sprint_url(sprint_id: str) -> str:
    return f"/sprints/{quote(sprint_id, safe='+')}"


def plan_url(plan_id: str) -> str:
    return f"/plans/{quote(plan_id, safe='+')}"


def short_name(repository: str) -> str:
    """Return the last part of a folder or a URL. A forge's `owner/name` is short already."""
    if repository.count("/") == 1 and not repository.startswith("/") and ":" not in repository:
        return repository
    return repository.rstrip("/").rpartition("/")[2].removesuffix(".git")


def weekday(start: float) -> str:
    return f"{datetime.fromtimestamp(start, UTC):%a %d}"


def moment(stamp: str) -> Markup:
    """Return a `<time>` element in UTC. `live.js` converts it to the reader's time zone."""
    text = f"{datetime.fromisoformat(stamp):%b %d, %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(stamp, text)


def prose(text: str) -> Markup:
    """Return text as HTML, with its `code` and timestamps marked up. It never contains a link."""
    safe = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(revealed(text))))
    return Markup(_TIMESTAMP.sub(_moment_if_real, safe))


def _moment_if_real(found: re.Match[str]) -> str:
    try:
        return moment(found[0])
    except ValueError:
        return found[0]


def clipped(text: str, limit: int) -> str:
    rest = len(text) - limit
    return f"{text[:limit]}… [{count(rest, 'more character')}]" if rest > 0 else text


def indented(payload: str) -> str:
    try:
        return json.dumps(json.loads(payload), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return payload
