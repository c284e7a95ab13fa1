import pytest

from coordinator.service.sign_in import LIFETIME
from tests.support.world import EXECUTOR
from tests.web.site import PAGE, form, relayed


def test_signed_out_every_page_is_the_sign_in_form(world, serve):
    client = serve().client()
    relayed(world)
    for path in ("/", PAGE, f"{PAGE}/diff", f"{PAGE}/logs/1", "/sprints/unknown"):
        reply = client.get(path)
        assert reply.status_code == 401
        assert 'action="/sign-in"' in reply.text
        assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
        assert "unsafe" not in reply.headers["content-security-policy"]


def test_only_a_persons_token_opens_the_pages(world, serve):
    site = serve()
    for token, status in (
        (world.state.admin_token(), 200),
        (world.token("lead", "approver"), 200),
        (world.token(EXECUTOR), 403),
        ("wrong", 401),
    ):
        client = site.client()
        assert client.get("/", headers={"Authorization": f"Bearer {token}"}).status_code == status
        reply = client.post("/sign-in", data={"token": token, "name": "x"}, follow_redirects=True)
        assert reply.status_code == status
        assert bool(client.cookies) == (status == 200)


def test_the_admin_token_needs_a_name_and_an_approver_cannot_choose_one(world, serve):
    site = serve()
    reply = site.client().post("/sign-in", data={"token": world.state.admin_token()})
    assert (reply.status_code, "Give your name" in reply.text) == (400, True)
    relayed(world)
    client = site.signed_in(world.token("lead", "approver"))
    client.post(PAGE, data=form(client, "approve"))
    assert world.sprint()["approval"]["by"] == "lead"


def test_the_cookie_is_no_token_and_opens_nothing_but_the_pages(world, serve):
    site, token = serve(), world.state.admin_token()
    client = site.client()
    reply = client.post("/sign-in", data={"token": token, "name": "reviewer"})
    cookie = reply.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and token not in cookie
    assert client.get("/").status_code == 200
    assert client.get("/api/sprints").status_code == 401
    assert world.get("/api/sprints", token=next(iter(client.cookies.values()))).status == 401
    paths = world.get("/openapi.json")["paths"]
    assert not [path for path in paths if path == "/" or path.startswith(("/sprints", "/sign"))]


def test_a_session_ends_when_revoked_altered_signed_out_or_old(world, serve):
    site = serve()
    relayed(world)
    revoked, left, old = (
        site.signed_in(token) for token in (world.token("lead", "approver"), None, None)
    )
    world.post("/api/tokens/revoke", kind="approver", name="lead")
    assert revoked.get("/").status_code == 401
    ((name, one),), (other,) = left.cookies.items(), old.cookies.values()
    spliced = {name: f"{one.partition('.')[0]}.{other.partition('.')[2]}"}
    assert site.client(cookies=spliced).get("/").status_code == 401
    left.post("/sign-out", data=form(left, "approve"))
    assert (left.get("/").status_code, old.get("/").status_code) == (401, 200)
    world.skip(LIFETIME + 1)
    assert old.get("/").status_code == 401


def test_a_decision_needs_our_origin_and_this_sessions_form_token(world, serve):
    site = serve()
    relayed(world)
    client = site.signed_in()
    fields = form(client, "approve")
    for headers in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.post(PAGE, data=fields, headers=headers).status_code == 403
        assert client.post("/sign-in", headers=headers).status_code == 403
    for wrong in ("", "é", form(site.signed_in(), "approve")["form_token"]):
        assert client.post(PAGE, data=fields | {"form_token": wrong}).status_code == 403
    assert world.standing()[0] == "awaiting_approval"
    assert client.post(PAGE, data=fields, headers={"Origin": site.url}).status_code == 303


@pytest.mark.parametrize(
    ("asked", "given"), [(PAGE, PAGE), ("//127.0.0.1:1/", "/"), ("http://127.0.0.1:1", "/")]
)
def test_signing_in_leads_only_to_our_own_pages(world, serve, asked, given):
    typed = {"token": world.state.admin_token(), "name": "reviewer", "next": asked}
    assert serve().client().post("/sign-in", data=typed).headers["location"] == given


def test_bad_requests_get_a_page_that_says_so(serve):
    client = serve().signed_in()
    assert client.post("/sign-in", content=b"x" * (2**20 + 1)).status_code == 413
    assert client.post("/sign-in", content=b"\xff").status_code == 400
    for path, status in (("/?page=-1", 400), ("/sprints/none", 404), ("/static/app.py", 404)):
        reply = client.get(path)
        assert (reply.status_code, "All sprints" in reply.text) == (status, True)
