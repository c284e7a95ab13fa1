"""The route for Prometheus. Requests only add to a counter, and the rest is read at a scrape."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from coordinator.api.host import CurrentCaller, CurrentHost, Host
from coordinator.service import gauges

router = APIRouter(tags=["system"])

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(host: CurrentHost, caller: CurrentCaller) -> PlainTextResponse:
    """Return the metrics in Prometheus's text format."""
    scrape = _Scrape(host, gauges.read(host.ctx, caller))
    return PlainTextResponse(generate_latest(scrape), media_type=_TEXT_FORMAT)


@dataclass
class _Scrape(Collector):
    host: Host
    now: gauges.Gauges

    def collect(self) -> Iterator[Metric]:
        now = self.now
        yield _labelled_gauge("state", "ailang_sprints", "Sprints in each state.", now.sprints)
        yield _labelled_gauge("state", "ailang_jobs", "Jobs that wait or run.", now.jobs)
        yield GaugeMetricFamily(
            "ailang_oldest_due_job_age_seconds",
            "How long the oldest job that has not started has been due.",
            now.oldest_due_seconds,
        )
        yield _labelled_gauge("inbox", "ailang_unread_messages", "Unread messages.", now.unread)
        yield GaugeMetricFamily(
            "ailang_pull_requests_behind",
            "Pull requests that are still to be brought in step with their sprint.",
            now.pulls_behind,
        )
        yield GaugeMetricFamily(
            "ailang_spend_today_usd",
            "The known cost of the runs that began on this UTC day.",
            now.spend_today_usd,
        )
        yield GaugeMetricFamily(
            "ailang_http_waiting_requests", "Long polls and event streams.", self.host.waiters
        )
        replies = CounterMetricFamily(
            "ailang_http_requests", "Requests that this process answered.", labels=["status"]
        )
        for status, count in sorted(self.host.replies.copy().items()):
            replies.add_metric([str(status)], count)
        yield replies
        yield from PROCESS_COLLECTOR.collect()


def _labelled_gauge(label: str, name: str, meaning: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
