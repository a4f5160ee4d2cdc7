"""A site with a login form, sessions that can end, and links that do harm."""

import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qs

from tests.support.site import MockResponse, make_links, make_redirect

USER = "张三"
PASSWORD = "hunter2/密码&%"
PAGES = [f"/page/{n}" for n in range(12)]
HARMFUL = ["/leave.asp?x=1", "/logout", "/post.php?id=1&action=delete", "/admin/"]


class MembersSite:
    """A session lasts `lifetime` requests, and a new login ends the earlier one.

    `wall` is what a guest gets for a private page: "redirect", "form", "script" or "404". With
    "404", the home page is public.
    """

    def __init__(self, site, wall="redirect", lifetime=10**6):
        self.site, self.wall, self.lifetime = site, wall, lifetime
        self.url, self.logins, self.tries = site.url, 0, 0
        self.session, self._uses = None, 0
        site["*"] = self._handle_request

    def start_session(self):
        self.session, self._uses = f"s3ss10n{secrets.token_hex(8)}", 0
        return self.session

    def _handle_request(self, request):
        cookies = {
            name: c.value for name, c in SimpleCookie(request.headers["Cookie"] or "").items()
        }
        if request.path.startswith("/login"):
            return self._render_form()
        if request.path == "/check.asp":
            return self._check_credentials(parse_qs(request.body.decode(), encoding="gbk"), cookies)
        self._uses += 1
        if not (self.session and cookies.get("id") == self.session and self._uses <= self.lifetime):
            return self._respond_to_guest(request.path)
        menu = f'<meta charset="utf-8"><a href="{HARMFUL[0]}">[安全退出]</a>'
        if request.path == "/":
            return menu + make_links(
                *PAGES, *HARMFUL[1:], "/docs/delete-statement", "/go", "/forbidden"
            )
        if request.path == "/go":
            return make_redirect("/logout", 302)
        if request.path == "/forbidden":
            return self._render_form()
        return f"{menu}<p>Secret of {request.path}"

    def _respond_to_guest(self, path):
        if self.wall == "redirect":
            return make_redirect(f"/login?next={path}", 302)
        if self.wall == "script":
            return "<script>alert('no');location.href='/login.asp'</script>"
        if self.wall == "form":
            return self._render_form()
        return MockResponse('<a href="/login">Log in</a> Welcome', 200 if path == "/" else 404)

    def _render_form(self):
        page = """<meta charset="gb2312"><form action="/search"><input name="q"></form>
            <table><form action="/check.asp" method="post"><input type="hidden" name="token"
            value="令牌"><tr><td>用户名<input name="yhm"><td>密码<input type="password" name="mm">
            <input type="submit" name="do" value="登录"></tr></form></table>"""
        return MockResponse(page.encode("gbk"), headers={"Set-Cookie": "pre=1; Path=/"})

    def _check_credentials(self, fields, cookies):
        self.tries += 1
        expected = {"token": ["令牌"], "yhm": [USER], "mm": [PASSWORD], "do": ["登录"]}
        if fields != expected or "pre" not in cookies:
            return "<script>alert('wrong');history.back()</script>"
        self.logins += 1
        cookie = f"id={self.start_session()}; Path=/; HttpOnly"
        return MockResponse(status=302, headers={"Location": "/admin/", "Set-Cookie": cookie})
