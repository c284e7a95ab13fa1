"""The pages over plain HTTP, and sprints for them to show."""

import re

import httpx

from coordinator.cli.client import over_http
from tests.support.project import work

PAGE = "/sprints/M-1"


class Site:
    def __init__(self, world, url, stack):
        self.world, self.url, self._stack = world, url, stack
        # The in-process transport cannot run beside Playwright's event loop.
        world._transport = over_http(url)

    def client(self, **options):
        return self._stack.enter_context(httpx.Client(base_url=self.url, verify=False, **options))

    def signed_in(self, token=None):
        client = self.client()
        typed = {"token": token or self.world.state.admin_token(), "name": "reviewer"}
        assert client.post("/sign-in", data=typed).status_code == 303
        return client


def form(client, decision, **fields):
    """What the page's form for this decision would send."""
    markup = re.search(rf'(?s)<form id="{decision}".*?</form>', client.get(PAGE).text)[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', markup)) | fields


def relayed(world, result="pass", score=90, sprint_id="M-1", round=1, commit=None, **fields):
    assert world.complete(sprint_id, **({"commit": commit} if commit else {})).status < 300
    assert world.verdict(round, result, score, sprint_id, **fields).status < 300


def managed(world, project, serve, *rounds, then="true", **options):
    world.manage(project, world.replaying(*(rounds or [work()]), then=then), **options)
    site = serve()
    world.submit()
    world.work()
    return site
