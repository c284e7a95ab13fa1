"""Credentials in URLs."""

import pytest

from coordinator.domain.urls import without_credentials


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://token@host/a.git", "https://host/a.git"),
        ("fatal: http://me:pw@host:3000/a: 403", "fatal: http://host:3000/a: 403"),
        ("https://me:p@ssword@host/a.git", "https://host/a.git"),
        ("https://host/@scope/package", "https://host/@scope/package"),
        ("ssh://git@host/a.git", "ssh://git@host/a.git"),
        ("git@host:a.git", "git@host:a.git"),
    ],
)
def test_only_the_login_of_an_http_url_is_removed(text, expected):
    assert without_credentials(text) == expected
