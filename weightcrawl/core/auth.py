"""Determine from arguments and settings whether a crawl sends credentials."""

import re
from dataclasses import dataclass, field
from typing import Self

from scrapy.settings import BaseSettings
from scrapy.utils.misc import arg_to_iter
from scrapy.utils.python import to_bytes, to_unicode

from weightcrawl.core.arguments import Arguments
from weightcrawl.exceptions import UserError

# Any other header in DEFAULT_REQUEST_HEADERS may be a secret, such as an API key.
NON_SECRET_HEADERS = frozenset(
    b"accept accept-charset accept-encoding accept-language cache-control from user-agent".split()
)
_CREDENTIAL_HEADER = re.compile(rb"^cookie$|auth(?!ority)|token|api.?key|session")
# The names of cookies that hold a consent, a display preference or an analytics id.
# Any other name may be a session's.
_PREFERENCE_COOKIE = re.compile(
    r"(?:(?:site|ui|user|preferred|selected|django|pll|wp-wpml_current|next)[-_.]?)?"
    r"(?:lang(?:uage)?|locale|i18n\w*|theme|(?:dark|colou?r)[-_]?(?:mode|scheme)|currency|country"
    r"|region|time_?zone|tz|font[-_]?size)"
    r"|(?!.*(?:sess|auth|token|login))(?:.*(?:consent|gdpr|cookielaw|optanon).*|cmplz_.*"
    r"|.*cookies?[-_]?(?:accept|agree|allow|banner|notice|policy).*|accept(?:ed)?[-_]?cookies?)"
    r"|socs|over18|age[-_]?(?:verified|gate|check)|_ga(?:_\w+)?|_gid|_fbp|hm_l\w+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class AuthConfig:
    """The credentials that arguments and settings configure. Rows of a list may add more."""

    has_login: bool  # credentials are sent to the site of every seed
    is_private: bool  # the crawl may store pages that the public cannot see
    safe_links: re.Pattern[str] | None
    # The only credential is a Cookie header of preferences, so no link can change an account.
    is_guest: bool = field(default=False, repr=False)

    @classmethod
    def from_settings(
        cls, arguments: Arguments, settings: BaseSettings, *, has_seed_login: bool
    ) -> Self:
        """Inspect `arguments` and `settings`. `has_seed_login` says that a seed has a password.

        Raises UserError if WEIGHTCRAWL_SAFE_LINKS is not a regular expression.
        """
        headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
        values = {to_bytes(name).lower(): v for name, v in headers.items() if v is not None}
        names = values.keys()
        has_account = bool(arguments.login or arguments.cookies or settings["HTTPAUTH_USER"])
        has_login = has_account or any(map(_CREDENTIAL_HEADER.search, names))
        try:
            pattern = settings["WEIGHTCRAWL_SAFE_LINKS"]
            safe_links = re.compile(pattern) if pattern else None
        except re.error as error:
            raise UserError(
                f"WEIGHTCRAWL_SAFE_LINKS is not a valid regular expression: {error}."
            ) from None
        is_private = has_login or has_seed_login or not names <= NON_SECRET_HEADERS
        is_guest = (
            names - NON_SECRET_HEADERS == {b"cookie"}
            and not has_account
            and all(map(_has_only_preferences, arg_to_iter(values[b"cookie"])))
        )
        return cls(has_login, is_private, safe_links, is_guest)


def _has_only_preferences(cookie_header: str | bytes) -> bool:
    """Return True if no cookie in `cookie_header` can be a session's."""
    cookies = filter(str.strip, to_unicode(cookie_header, errors="replace").split(";"))
    return all(_PREFERENCE_COOKIE.fullmatch(cookie.partition("=")[0].strip()) for cookie in cookies)
