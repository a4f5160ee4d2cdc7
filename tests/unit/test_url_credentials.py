"""Redacting and escaping the credentials in a URL."""

from urllib.parse import unquote, urlsplit

import pytest

from weightcrawl.utils.redact import escape_login, redact_credentials


@pytest.mark.parametrize("scheme", ["http://", "postgresql://", ""])
@pytest.mark.parametrize("password", ["a/b", "50%", "a#b?c", "p@ss", "p@ss/word", "123/abc", "a:b"])
def test_unescaped_password_is_redacted_and_can_be_escaped(scheme, password):
    url = f"{scheme}me:{password}@db.test:5432/name"
    assert redact_credentials(url) == f"{scheme}db.test:5432/name"
    parts = urlsplit(escape_login(url) if scheme else f"//{escape_login(url)}")
    assert (unquote(parts.password), parts.hostname) == (password, "db.test")


@pytest.mark.parametrize(
    "text",
    [
        "http://a.test:8000/@me",
        "http://wiki:8000/@me/x",
        "http://[::1]:80/a@b.c",
        "https://a.test/?to=a:b@c.test",
        "a.test:8000/u/me@b.test",
        "mailto:me@a.test",
        "Error: write to me@a.test",
    ],
)
def test_at_sign_outside_userinfo_is_unchanged(text):
    assert redact_credentials(text) == escape_login(text) == text
