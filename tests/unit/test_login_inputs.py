"""Cookie files and login forms."""

import pytest

from weightcrawl.exceptions import UserError
from weightcrawl.login.cookie_file import read_cookie_file
from weightcrawl.login.form import fill_form, find_login_form
from weightcrawl.login.indicators import parse_html


@pytest.mark.parametrize(
    "content",
    [
        b"# Netscape HTTP Cookie File\n\n#HttpOnly_.a.test\tTRUE\t/\tTRUE\t0\tid\t\xd5\xc5 x\n",
        b"\xef\xbb\xbf.a.test\tTRUE\t/\tTRUE\t\tid\t\xd5\xc5 x\r\n\r\n",
        b".a.test:8443  true  /  true  4102444800.5  id  \xd5\xc5 x ",
    ],
)
def test_cookie_file_variants_give_same_cookie(tmp_path, content):
    (tmp_path / "c").write_bytes(content)
    (cookie,) = read_cookie_file(str(tmp_path / "c"))
    assert (cookie.name_value_pair, cookie.domain, cookie.is_secure) == (
        b"id=\xd5\xc5 x",
        "a.test",
        True,
    )


def test_cookie_file_keeps_nameless_and_empty_cookies(tmp_path):
    pairs = ["last visit\t1 May", "\tnameless", "empty\t"]
    (tmp_path / "c").write_text("".join(f"a.test\tFALSE\t/\tFALSE\t0\t{pair}\n" for pair in pairs))
    read = [cookie.name_value_pair for cookie in read_cookie_file(str(tmp_path / "c"))]
    assert read == [b"last visit=1 May", b"nameless", b"empty="]


@pytest.mark.parametrize("content", ["", "id=hunter2; b=1", '[{"value": "hunter2"}]'])
def test_invalid_cookie_file_is_refused_without_showing_it(tmp_path, content):
    (tmp_path / "c").write_text(content)
    with pytest.raises(UserError, match="Netscape") as refusal:
        read_cookie_file(str(tmp_path / "c"))
    assert "hunter2" not in str(refusal.value)


def test_login_form_is_selected_and_filled():
    page = """<form action="/join"><input name="u"><input type="password" name="a">
        <input type="password" name="b"></form>
        <form id="f" action="in?x=1"><input name="email" style="display:none"><input name="who">
        <input type="PASSWORD" name="pw"><input type="checkbox" name="rememberme" value="y">
        <input type="checkbox" name="news"><input name="off" disabled>
        <select name="realm"><option>a<option selected value="2">b</select>
        <button name="cancel">Cancel</button><button name="go" value="1">Log in</button></form>
        <input form="f" type="hidden" name="token" value="t">"""
    filled = fill_form(
        find_login_form(parse_html(page)), "http://a.test/d/login", "utf-8", "me", "é"
    )
    assert filled.url == "http://a.test/d/in?x=1"
    assert filled.body == b"email=&who=me&pw=%C3%A9&rememberme=y&realm=2&go=1&token=t"
