"""Reading a diff and commenting on its lines, in Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.project import GOOD, work
from tests.web.site import PAGE, managed
from tests.web.test_diff_pages import UNTESTED

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
SWAPPED = work(GOOD.replace("a + b", "b + a"))


def line(page, text):
    return page.locator(".file tr:not(.notes)", has_text=text)


def send_back(page):
    page.locator("#send-back").evaluate("form => form.closest('details')?.setAttribute('open', '')")
    page.get_by_role("button", name=re.compile("send back", re.IGNORECASE)).click()


def start(world, project, serve, files):
    return managed(world, project, serve, files, then=f"cat > {world.folder}/task")


def told(world):
    """Run the next round, and return the executor's prompt."""
    world.work(1)
    return (world.folder / "task").read_text()


def test_comments_outlive_a_reload_and_a_refusal_and_reach_the_executor(
    world, project, serve, visit
):
    page = visit(start(world, project, serve, SWAPPED), PAGE)
    page.locator('[data-path="calc.py"] > summary').focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.type("Keep the order.")
    page.keyboard.press("Escape")
    for key in ("End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("Add a <b>docstring</b>.")
    page.goto(f"{PAGE}/diff?path=test_double.py")
    line(page, "import calc").locator("td").nth(1).click()
    page.keyboard.type("Import only double.")
    page.get_by_role("link", name="Decide · 3 comments").click()
    page.wait_for_url("**#decision")
    page.reload()
    expect(page.get_by_label("Your comment on removed line 2")).to_have_value("Keep the order.")

    page.locator("#send-back [name=step]").evaluate("field => field.value = 0")
    page.route("**/*", lambda r: r.abort() if r.request.resource_type == "fetch" else r.fallback())
    send_back(page)
    expect(page.locator("#refusal")).to_be_visible()
    expect(page.locator(".file textarea")).to_have_count(3)
    send_back(page)
    expect(page.locator("#decided")).to_be_visible()
    page.wait_for_load_state()
    expect(page.locator(".line-comment")).to_have_count(0)
    prompt = told(world)
    assert "On the removed line 2 (`return a + b`): Keep the order." in prompt
    assert re.search(r"calc\.py:5\W+Add a <b>docstring</b>\.", prompt)
    assert re.search(r"test_double\.py:3\W+Import only double\.", prompt)


def test_a_comment_without_javascript_comes_back_if_it_is_refused(world, project, serve, visit):
    page = visit(start(world, project, serve, work()), PAGE, java_script_enabled=False)
    expect(page.locator(".comment-hint")).to_be_hidden()
    page.locator("#line-comments summary").click()
    first = page.locator(".typed-comment").first
    first.locator("[name$=file]").fill("calc.py")
    first.locator("textarea").fill("Use a shift.")
    send_back(page)
    expect(page.locator("#refusal")).to_contain_text("needs a file and a line number")
    first.locator("[name$=line]").fill("6")
    send_back(page)
    expect(page.locator("#decided")).to_be_visible()
    assert re.search(r"calc\.py:6\W+Use a shift\.", told(world))


def test_200_files_on_a_phone(world, project, serve, visit):
    data = {f"a/{number:03}.txt": f"file {number}\n" * 8 for number in range(196)}
    page = visit(start(world, project, serve, work(UNTESTED) | data), PAGE, **PHONE)
    expect(page.locator("#files li")).to_have_count(200)
    expect(page.locator(".file[open] > summary .path")).to_have_text(["calc.py"])
    assert page.locator("#diff").bounding_box()["height"] < 12 * PHONE["viewport"]["height"]
    page.locator("#attention a", has_text="calc.py").first.tap()
    expect(page.locator(".diff-mark").first).to_be_in_viewport()
    audit = Path(__file__).with_name("contrast.js").read_text()
    line(page, "y = x / 2").tap()
    page.keyboard.type("Test this.")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(audit) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

    bar = page.get_by_role("navigation", name="In this diff")
    for name, text in (("a/100.txt", "file 100"), ("a/190.txt", "file 190")):
        bar.get_by_role("link", name="Files").tap()
        page.locator("#files a", has_text=name).tap()
        page.wait_for_url(re.compile("#file-|row=0"))
        line(page, text).first.scroll_into_view_if_needed()
        expect(bar).to_be_in_viewport()
    bar.get_by_role("link", name="Decide · 1 comment").tap()
    expect(page.locator("#decision")).to_be_in_viewport()

    page.get_by_role("button", name="Sign out").tap()
    page.get_by_label("Token").wait_for()
    assert "Test this." not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
