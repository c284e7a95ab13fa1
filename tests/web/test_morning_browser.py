"""What only a browser shows: drafts, live logs, ticked boxes, and a forge's issue to its merge."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from coordinator.domain.spending import Usage
from coordinator.store import spending
from tests.forge.conftest import github, github_issues, github_team  # noqa: F401
from tests.web.site import PAGE, managed, relayed
from tests.web.test_browser import look_again, tab_to

pytestmark = pytest.mark.slow


def sign_in(page, world, name):
    page.get_by_label("Token").fill(world.state.admin_token())
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#connection")).to_have_text("Live")


def comment(page, text):
    page.get_by_role("button", name="Comment on line").first.press("Enter")
    page.keyboard.type(text)


def test_a_draft_outlasts_all_but_its_sending_and_a_sign_out(world, project, serve, visit):
    page = visit(managed(world, project, serve), PAGE)
    feedback, on_line = page.get_by_label("What should change?"), page.get_by_label("Your comment")
    feedback.fill("Half a thought")
    comment(page, "Why here?")
    page.get_by_role("button", name="Approve and merge").click()
    expect(page.locator("#refusal")).to_contain_text("an approval would not send")
    page.goto(PAGE)
    page.context.clear_cookies()
    page.get_by_role("button", name="Reject and send back").click()
    expect(page.get_by_label("Your text, which was not sent")).to_have_value("Half a thought")
    sign_in(page, world, "reviewer")
    expect(feedback).to_have_value("Half a thought")
    expect(on_line).to_have_value("Why here?")

    other_tab = page.context.new_page()
    other_tab.goto(PAGE)
    world.decide("cancel")
    page.bring_to_front()
    page.get_by_role("link", name="Show the current state").click()
    page.evaluate("scrollTo(0, 400)")
    page.reload()
    expect(page.locator("#drafts")).to_be_in_viewport(ratio=1)
    expect(page.locator("#drafts textarea")).to_have_value("Half a thought")
    expect(on_line).to_have_value("Why here?")

    page.get_by_role("button", name="Sign out").click()
    expect(other_tab.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_a_draft_is_gone_once_sent_and_is_never_another_persons(world, serve, visit):
    site = serve()
    relayed(world)
    page = visit(site, PAGE)
    feedback = page.get_by_label("What should change?")
    feedback.fill("Sent.")
    page.get_by_text("More options").click()
    page.get_by_label("More rounds").press("Enter")
    page.get_by_role("button", name="Reject and send back").click()
    expect(page.locator("#decided")).to_contain_text("Rejected by reviewer")
    relayed(world, round=2)
    look_again(page)
    expect(feedback).to_have_value("")
    feedback.fill("Private.")
    page.reload()
    expect(feedback).to_have_value("Private.")
    page.context.clear_cookies()
    page.reload()
    sign_in(page, world, "colleague")
    expect(feedback).to_have_value("")


def test_a_draft_stays_if_its_form_never_arrived(world, serve, visit):
    site = serve()
    relayed(world)
    page = visit(site, PAGE)
    # The address of a page that has followed its sprint since an earlier decision.
    page.goto(f"{PAGE}?decided")
    feedback = page.get_by_label("What should change?")
    feedback.fill("Never sent.")
    page.route(f"**{PAGE}", lambda route: route.abort())
    # Chromium refuses to go back until its error page has loaded.
    with page.expect_event("load"):
        page.get_by_role("button", name="Reject and send back").click()
    assert page.url.startswith("chrome-error:")
    page.go_back()
    expect(page.locator("#connection")).to_have_text("Live")
    expect(feedback).to_have_value("Never sent.")


def test_a_live_log_stays_where_it_was_scrolled_to(world, project, serve, visit, monkeypatch):
    lines = [f"line {number}\n" for number in range(3000)]
    site = managed(world, project, serve)
    run = {"id": "r", "kind": "execute", "round": 1, "attempt": 1, "outcome": None}
    run |= {"started_at": world.runs()[0]["started_at"], "ended_at": None}
    monkeypatch.setattr(
        "coordinator.service.run_logs.logs", lambda *_: {"runs": [run | {"log": "".join(lines)}]}
    )
    page = visit(site, PAGE)
    log = page.locator(".tail")
    log.evaluate("log => log.scrollTop = 500")
    before = log.text_content()
    lines += [f"later {number}\n" for number in range(500)]
    run["outcome"] = "still going"
    look_again(page)
    expect(page.locator("#log")).to_contain_text("still going")
    assert (log.text_content(), log.evaluate("log => log.scrollTop")) == (before, 500)
    log.press("End")
    expect(log).to_contain_text("later 499")


def test_a_tick_does_not_pass_to_another_commit(world, serve, visit):
    site = serve()
    for name in "AB":
        relayed(world, sprint_id=name, commit="a" * 40)
    page = visit(site)
    for name in "AB":
        page.get_by_label(f"Select {name}").check()
    page.context.set_offline(True)
    world.decide("reject", "B", feedback="Again.")
    relayed(world, sprint_id="B", round=2, commit="b" * 40)
    page.context.set_offline(False)
    look_again(page)
    expect(page.locator("#sprint-B")).to_contain_text("b" * 12)
    page.get_by_role("button", name="Approve the selected").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("1 sprint approved")
    assert [world.standing(name)[0] for name in "AB"] == ["approved", "awaiting_approval"]


def test_an_issue_is_planned_started_and_merged_by_keyboard_on_a_phone(
    world,
    github_issues,  # noqa: F811
    serve,
    visit,
):
    github_issues.configure()
    number = github_issues.stranger.open_issue("Doubling", "Please add `double`.")
    page = visit(serve(), "/plans", viewport={"width": 320, "height": 700}, color_scheme="dark")
    audit = Path(__file__).with_name("contrast.js").read_text()

    def press(name):
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(audit) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        tab_to(page, name)
        page.keyboard.press("Enter")

    page.get_by_label("What should be built?").fill(f"#{number}")
    press("Make a plan")
    expect(page.locator("#plan-status")).to_contain_text("is being made")
    world.work()
    look_again(page)
    expect(page.locator("#lead")).to_contain_text("calc.double(4), 8")
    press("Start the sprint")
    expect(page.locator("#status")).to_contain_text("Implementing")
    world.work()
    name = f"issue-{number}"
    with world.ctx.db.write() as tx:
        spending.record(tx, spending.open_row(tx, name, "r", "a"), Usage(cost_usd=1.25))
    page.goto("/")
    pull = world.sprint(name)["pull_request"]["number"]
    for words in (github_issues.forge.repo, "$1.25"):
        expect(page.locator("#proven")).to_contain_text(words)
    github_issues.forge.settle(pull)
    page.get_by_label(f"Select {name}").press("Space")
    press("Approve the selected")
    expect(page.get_by_role("heading", level=1)).to_have_text("1 sprint approved")
    github_issues.team.go_on()
    page.goto(f"/sprints/{name}")
    expect(page.locator("#status")).to_contain_text("Merged into main")
    expect(page.locator("#facts").get_by_role("link", name=f"#{pull}")).to_be_visible()
