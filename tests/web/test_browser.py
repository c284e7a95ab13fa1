import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.project import BAD, GOOD, unit_test, work
from tests.web.site import PAGE, managed, relayed

expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=alert(1)></pre></textarea><script>alert(1)</script>"
WEAKENED = work(GOOD.replace("a + b", "a - b")) | {
    "test_add.py": unit_test("add", "calc.add(1, 2), -1")
}


def look_again(page):
    """As on coming back to the tab, which saves waiting for the next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def tab_to(page, name):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent.trim()") == name:
            return
    raise AssertionError(f"Tab never reaches {name}")


@pytest.mark.slow
def test_a_morning_by_keyboard_alone(world, project, serve, visit):
    page = visit(managed(world, project, serve, work(BAD), work()))
    shown = world.sprint()["commit"]
    expect(page.get_by_role("heading", level=1)).to_have_text("1 sprint needs you")
    tab_to(page, "Doubling")
    page.keyboard.press("Enter")
    expect(page.locator(".chart .value")).to_have_text([str(s) for s in world.sprint()["scores"]])
    expect(page.locator("#criteria .tag")).to_have_text(["Verified", "Claimed"])
    expect(page.locator("#findings")).to_contain_text("Gone in round 2")
    expect(page.locator("#diff")).to_contain_text("return 2 * x")
    tab_to(page, "Approve and merge")
    page.keyboard.press("Enter")
    expect(page.locator("#decided")).to_contain_text("Approved by reviewer.")
    world.work()
    expect(page.locator("#status")).to_contain_text("Merged into main")
    expect(page.locator("#diff")).to_contain_text("return 2 * x")
    assert project.head() == shown


@pytest.mark.slow
def test_without_javascript_a_test_change_is_allowed_and_a_fail_overridden(
    world, project, serve, visit
):
    site = managed(world, project, serve, WEAKENED, work(BAD), max_rounds=1)
    page = visit(site, PAGE, java_script_enabled=False)
    expect(page.locator(".file").first).to_contain_text("Existing test")
    expect(page.locator(".file.test .path")).to_have_text(["test_add.py"])
    page.get_by_label("Allow changes to test_add.py").check()
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#decided")).to_contain_text("Retried by reviewer")
    world.work()
    assert world.sprint()["state"] == "awaiting_approval"
    world.decide("reject", feedback="Try again.")
    world.work()
    page.goto(PAGE)
    expect(page.get_by_role("button", name="Approve and merge")).to_have_count(0)
    page.get_by_text("Override and approve").click()
    page.get_by_label("Record an override").check()
    page.get_by_role("button", name="Override and merge").click()
    expect(page.locator("#decided")).to_contain_text("as an override")
    assert world.sprint()["approval"]["override"]


@pytest.mark.slow
def test_updates_keep_the_commit_the_feedback_the_focus_and_the_scroll(world, serve, visit):
    site = serve()
    relayed(world, commit="a" * 40)
    page = visit(site, PAGE, viewport={"width": 1100, "height": 500})
    page.locator("#messages summary").first.click()
    feedback = page.get_by_label("What should change?")
    feedback.fill("Half a tho")
    page.evaluate("scrollTo(0, 150)")

    relayed(world, sprint_id="M-2")
    look_again(page)
    expect(page.locator("#heading")).to_contain_text("Next: M-2")
    expect(page.locator("#moved")).to_be_hidden()

    world.decide("reject", feedback="A colleague was first.")
    relayed(world, round=2, commit="b" * 40)
    look_again(page)
    expect(page.locator("#moved")).to_contain_text("b" * 12)
    expect(page.locator("#history")).to_contain_text("A colleague was first.")
    expect(page.locator("#decision")).to_contain_text("a" * 12)
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    expect(page.locator("#messages details[open]")).to_have_count(1)
    assert page.evaluate("scrollY") == 150
    page.keyboard.type("ught")

    page.get_by_role("link", name="Show the current state").click()
    expect(page.locator("#decision")).to_contain_text("b" * 12)
    expect(feedback).to_have_value("Half a thought")
    page.get_by_role("button", name="Reject and send back").dblclick()
    expect(page.locator("#decided")).to_contain_text("Rejected by reviewer")
    assert "Half a thought" in world.inbox("sprint-executor")[-1]["payload"]


@pytest.mark.slow
def test_a_stale_form_is_refused_and_its_feedback_outlives_updates(world, serve, visit):
    site = serve()
    relayed(world)
    page = visit(site, PAGE)
    page.route("**/*", lambda r: r.abort() if r.request.resource_type == "fetch" else r.fallback())
    page.get_by_label("What should change?").fill("Too slow.")
    world.decide("reject", feedback="A colleague was first.")
    relayed(world, round=2)
    page.get_by_role("button", name="Reject and send back").click()
    expect(page.locator("#refusal")).to_contain_text("moved on since you opened it")
    page.unroute("**/*")
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.get_by_label("What should change?")).to_have_value("Too slow.")


@pytest.mark.slow
def test_a_page_opened_before_the_work_gets_its_diff_and_decision(world, project, serve, visit):
    world.manage(project, world.replaying(work()))
    site = serve()
    world.submit()
    page = visit(site, PAGE)
    expect(page.locator("#diff")).to_contain_text("Nothing is handed in yet")
    page.context.set_offline(True)
    look_again(page)
    expect(page.locator("#connection")).to_contain_text("Not live")
    world.work()
    page.context.set_offline(False)
    look_again(page)
    expect(page.locator("#diff")).to_contain_text("return 2 * x")
    expect(page.get_by_role("button", name="Approve and merge")).to_be_enabled()


@pytest.mark.slow
def test_the_first_page_follows_a_sprint_and_says_when_the_session_ends(world, serve, visit):
    site = serve()
    world.complete()
    page = visit(site)
    page.locator("#running").get_by_role("link", name="M-1").focus()
    world.verdict(1, "pass", 90)
    look_again(page)
    expect(page.locator("#needing").get_by_role("link", name="M-1")).to_be_focused()
    expect(page).to_have_title("(1) Sprints · AILANG coordinator")
    page.context.clear_cookies()
    look_again(page)
    expect(page.locator("#connection")).to_contain_text("Signed out")


def test_an_agents_text_stays_text(world, project, serve, visit):
    files = work(f"{GOOD}# {MARKUP} \u202egnp.exe\n") | {"<b>\u2066.txt": "x\n"}
    then = f"echo '{MARKUP}'; [ $AILANG_ROUND = 1 ] || echo 'BLOCKED: `{MARKUP}` \u202e'"
    site = managed(world, project, serve, files, then=then)
    world.decide("reject", feedback=MARKUP)
    world.work()
    page = visit(site, PAGE)
    for part in ("#verdict", "#diff", "#log", "#messages", "#history"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("#files mark.unseen")).to_have_text(["U+2066"])
    expect(page.locator("[data-path] mark.unseen")).to_have_text(["U+2066", "U+202E"])
    for path in (PAGE, "/"):
        page.goto(path)
        expect(page.locator("main :is(img, script, b)")).to_have_count(0)
        assert not {"\u202e", "\u2066"} & set(page.content())


@pytest.mark.slow
def test_a_page_on_another_port_can_neither_decide_nor_frame(world, serve, visit, tmp_path):
    site = serve()
    relayed(world)
    page = visit(site, PAGE)
    # Even with the form token.
    copied = page.locator("#send-back").evaluate("form => form.outerHTML")
    (tmp_path / "home/index.html").write_text(
        copied.replace(PAGE, site.url + PAGE) + f'<iframe src="{site.url}{PAGE}"></iframe>'
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "home")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as neighbour:
        threading.Thread(target=neighbour.serve_forever, args=(0.01,), daemon=True).start()
        other = page.context.new_page()
        other.goto(f"http://127.0.0.1:{neighbour.server_port}/")
        neighbour.shutdown()
    assert other.frames[1].url.startswith("chrome-error:")
    other.get_by_role("button", name="Approve").click()
    expect(other.locator("main")).to_contain_text("came from another site")
    assert world.standing()[0] == "awaiting_approval"


@pytest.mark.slow
def test_text_has_contrast_and_fits_a_phone_in_light_and_dark(world, project, serve, visit):
    files = WEAKENED | {f"{'long' * 40}.txt": "wide" * 300 + "\u200b\n"}
    site = managed(world, project, serve, files, max_rounds=1)
    page = visit(site, viewport={"width": 320, "height": 700})
    audit = Path(__file__).with_name("contrast.js").read_text()
    for path in ("/", PAGE, f"{PAGE}/diff", "/queue", "/search", "/plans", "/sign-in"):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate(audit) == []
        assert len(backgrounds) == 2
        assert page.evaluate("document.documentElement.scrollWidth") == 320
