"""Find the signs in a page of whether its visitor is logged in."""

import re
from typing import Any, NamedTuple

from lxml import etree, html

from weightcrawl.login.form import find_login_form
from weightcrawl.login.link_terms import is_logout_text
from weightcrawl.login.unsafe_links import is_logout_link
from weightcrawl.urls.canonical import BaseUrl

_LOGIN = r"(?:user|member|wp)?[-_]?(?:log[-_]?[io]n|sign[-_]?in|denglu)"
_LOGIN_URL = re.compile(
    rf"(?:/|:|%3A|(?:do|action|act|mod|op|a)=){_LOGIN}(?:\.\w+)?/?(?:[?&;]|$)"
    r"|/(?:authorize|sessions?/new)(?:\?|$)",
    re.IGNORECASE,
)
_LOGIN_TEXT = re.compile(
    r"\W*(?:(?:log|sign) ?[io]n|(?:请|用户|会员)?登[录陆錄入]"
    r"|anmelden|connexion|ログイン|로그인)\W*",
    re.IGNORECASE,
)
_LOGOUT_HINT = re.compile(
    r"out|off|exit|quit|退出|注销|註銷|登出|abmeld|conne|sesi|[^\0-\u024f]", re.I
)
_SCRIPT_REDIRECT = re.compile(
    r"""(?:location[\w.]*\s*[=(]\s*["']|;\s*url=["']?)([^"'>\s]+)""", re.I
)
_CONTENT_TEXT = etree.XPath(
    "//body//text()[not(ancestor::*[self::a or self::script or self::style or self::select"
    " or self::label or self::button or self::nav or self::header or self::footer])]"
)
_MAX_EDGE_LENGTH = 300_000  # characters read at each end of a page, where its menus are
_MAX_LABEL_LENGTH = 50  # characters; a logout label is short
_REDIRECT_SCAN_LENGTH = 4096  # characters; a page that only redirects is short
_LOGIN_TEXT_TOLERANCE = 100  # characters that an error message may add to a login page
_MAX_LOGIN_TEXT_LENGTH = 400  # characters; an article beside a login box has more


class LoginIndicators(NamedTuple):
    """The login and logout controls that one page has."""

    offers_logout: bool = False
    offers_login: bool = False  # by a link or a form
    has_form: bool = False
    text_length: int = 0  # characters outside links, controls and navigation
    redirects_to_login: bool = False  # by a script or a meta refresh

    @property
    def is_logged_in(self) -> bool:
        """Whether the page offers a logout and no login."""
        return self.offers_logout and not self.offers_login

    @property
    def is_logged_out(self) -> bool:
        """Whether the page offers a login and no logout."""
        return self.offers_login and not self.offers_logout

    def is_login_page(self, login_text_length: int = 0) -> bool:
        """Return whether the page demands a login and has little other text.

        `login_text_length` is the `text_length` of the site's own login page, if it is known.
        """
        demands_login = (self.has_form or self.redirects_to_login) and not self.offers_logout
        return demands_login and self.text_length < max(
            _MAX_LOGIN_TEXT_LENGTH, login_text_length + _LOGIN_TEXT_TOLERANCE
        )


def looks_like_login(url: str) -> bool:
    """Return whether `url` names a login page, ignoring a return URL in its query."""
    return bool(_LOGIN_URL.search(re.sub(r"=(?:/|%2F|http)[^&]*", "=", url, flags=re.I)))


def parse_html(text: str) -> Any:
    """Return the lxml tree of the HTML `text`, which may be empty or malformed."""
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    document = etree.fromstring(text.encode(errors="replace") + b"<p>", parser)
    return html.Element("html") if document is None else document


def extract_indicators(text: str, url: str) -> LoginIndicators:
    """Return the login indicators of the HTML `text`, from the page `url`."""
    if len(text) > 2 * _MAX_EDGE_LENGTH:
        text = text[:_MAX_EDGE_LENGTH] + text[-_MAX_EDGE_LENGTH:]
    document, base = parse_html(text), BaseUrl(url)
    offers_logout = offers_login = False
    for control in document.iter("a", "form", "button", "input"):
        href = control.get("href") or control.get("action") or ""
        label = control.get("value", "") if control.tag == "input" else control.text_content()
        target = (
            href
            and _LOGOUT_HINT.search(href + label[:_MAX_LABEL_LENGTH])
            and base.resolve_href(href)
        )
        if is_logout_link(target, label) if target else is_logout_text(label):
            offers_logout = True
        elif control.tag == "a" and (_LOGIN_TEXT.fullmatch(label) or looks_like_login(f"/{href}")):
            offers_login = True
    has_form = find_login_form(document) is not None
    has_redirect = any(
        looks_like_login(f"/{href}")
        for href in _SCRIPT_REDIRECT.findall(text[:_REDIRECT_SCAN_LENGTH])
    )
    has_redirect = (
        has_redirect and document.find(".//a") is None
    )  # a page with links is more than a redirect
    pieces: Any = _CONTENT_TEXT(document) if has_form or has_redirect else []
    text_length = sum(len(piece.strip()) for piece in pieces)
    return LoginIndicators(
        offers_logout, offers_login or has_form or has_redirect, has_form, text_length, has_redirect
    )
