"""Addresses are only computed here. Nothing is sent."""

import pytest

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.forge.registry import FORGES


@pytest.mark.parametrize(
    ("type", "url", "api", "site"),
    [
        *(
            ("github", url, "https://api.github.com", "https://github.com")
            for url in (None, "https://github.com/", "https://api.github.com", "http://GitHub.com")
        ),
        *(
            ("github", url, "https://api.acme.ghe.com", "https://acme.ghe.com")
            for url in ("https://acme.ghe.com", "https://api.acme.ghe.com/")
        ),
        *(
            (
                "github",
                f"https://api.test:8443{end}",
                "https://api.test:8443/api/v3",
                "https://api.test:8443",
            )
            for end in ("", "/api/v3", "/api/v3/")
        ),
        *(
            ("gitea", f"http://a.test/git{end}", "http://a.test/git/api/v1", "http://a.test/git")
            for end in ("", "/", "/api/v1")
        ),
    ],
)
def test_layouts(type, url, api, site):
    assert FORGES[type].api_url(url) == api
    assert FORGES[type].git_url(url, "acme/widgets") == f"{site}/acme/widgets.git"


@pytest.mark.parametrize(
    "url",
    [
        None,
        "",
        "a.test",
        "ssh://a.test",
        "https://u:hush@a.test",
        "https://a.test?t=hush",
        "http://a:hush",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(BadInput) as raised:
        FORGES["gitea"].api_url(url)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("repo", ["widgets", "a/b/c", "../b", "a/b?c"])
def test_a_bad_repository_name_is_refused(repo):
    with pytest.raises(BadInput, match="owner/name"):
        FORGES["gitea"].git_url("http://a.test", repo)


def test_a_token_may_end_in_a_newline_but_not_hold_one():
    assert FORGES["github"].git_header("hush\n") == FORGES["github"].git_header("hush")
    with pytest.raises(CouldNotRun) as raised:
        FORGES["github"].git_header("hush\nmore")
    assert raised.value.permanent and "hush" not in str(raised.value)
