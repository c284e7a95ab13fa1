"""The pages over plain HTTP, and sprints for them to show."""

import html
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


def form(client, decision, page=PAGE, **fields):
    """What the page's button for this decision would send. Fails if the page has no such button."""
    text = client.get(page).text
    assert f'name="decision" value="{decision}"' in text
    hidden = re.findall(r'type="hidden" (?:form="[^"]*" )?name="([^"]+)" value="([^"]*)"', text)
    return {html.unescape(k): html.unescape(v) for k, v in hidden} | {"decision": decision} | fields


def part(page, element_id):
    """The visible words of the element that has this id."""
    start = re.search(rf'<(\w+)[^>]* id="{re.escape(element_id)}"', page)
    assert start, f"The page has no #{element_id}."
    depth = 0
    for tag in re.finditer(rf"<(/?){start[1]}\b[^>]*>", page[start.start() :]):
        depth += -1 if tag[1] else 1
        if not depth:
            markup = page[start.start() : start.start() + tag.end()].replace("</span>", " ")
            return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
    raise AssertionError(f"#{element_id} is never closed.")


def listed(page):
    """The ids of the sprints in a page's lists, in order."""
    return re.findall(r'<li class="row" id="sprint-([^"]+)"', page)


def relayed(world, result="pass", score=90, sprint_id="M-1", round=1, commit=None, **fields):
    assert world.complete(sprint_id, **({"commit": commit} if commit else {})).status < 300
    assert world.verdict(round, result, score, sprint_id, **fields).status < 300


def managed(world, project, serve, *rounds, then="true", **options):
    world.manage(project, world.replaying(*(rounds or [work()]), then=then), **options)
    site = serve()
    world.submit()
    world.work()
    return site
