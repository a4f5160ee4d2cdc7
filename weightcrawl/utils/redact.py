"""Keep passwords out of whatever is shown or stored.

People paste passwords into URLs without escaping them, so one may hold `/`, `%`, `#` or `@`.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote

_HOST_AND_PORT = (
    r"(?:localhost|\[[^\]\s]*\]|[^/\s:@.]*\.[^/\s:@]*):\d{1,5}[/?#]"  # example.org:8000/@me
    r"|[^/\s:@]*:\d{1,5}(?:[/?#](?:[^\s@]*/)?@|[/?#][^\s@]*@(?![\w-]+[.:/]))"  # wiki:8000/@me
    r"|\["
)
_LOGIN = re.compile(
    # The path of an http(s) URL may hold an "@" too, so there the login ends before the path.
    rf"(?:(?<=http://)|(?<=https://)|^(?!\w[\w+.-]*://|mailto:)(?=\S*$))(?!{_HOST_AND_PORT})"
    r"(?P<web>[^/\s:]*:[^\s@]*@(?:[^\s/@]*@|[^\s/@.:]*/[^\s/@]+@)*)"
    r"|(?<=://)(?<!http://)(?<!https://)(?!\[)(?P<other>[^/\s:]*:\S*?@(?:[^\s?@]*@)*)",
    re.IGNORECASE,
)
_PASSWORD = re.compile(r"([?&](?:ssl)?(?:password|passwd|pwd)=)[^&\s]+", re.IGNORECASE)
_KEY = re.compile(
    r"([?&](?:[\w.-]{0,30}(?:key|token|secret|signature|auth|credential|nonce|password)"
    r"|sig|pass|jwt)=)[^&\s>'\")]+",
    re.IGNORECASE,
)
_TOKEN_USERINFO = re.compile(r"(?<=://)[^/\s:@?#'\"]+@")  # https://TOKEN@host
_DSN_PASSWORD = re.compile(r"(?<=[\s;])((?:password|pwd)=)(?:'[^']*'|[^\s;'\"]+)", re.IGNORECASE)
# Of a setting, a header, a stat or a key of Request.meta. "key" alone is too common a name.
_SECRET_NAME = re.compile(
    r"(?:^|[_/-])(?:pass|passwd|password|passphrase|pwd|secret|token|apikey|credentials?"
    r"|auth|authorization|cookie)$|[_-]key(?:_id)?$",
    re.IGNORECASE,
)
# The name of a column or a queue. Its value is an ordinary word, which must stay in the log.
_DATA_KEY_NAME = re.compile(
    r"(?:^|[_/-])(?:primary|foreign|unique|sort|partition|cache|queue|items?|urls?|dupefilter|meta)"
    r"[_-]key$",
    re.IGNORECASE,
)
_STRING_LITERAL = r"""b?(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
# An item of a dict's repr or of JSON. pprint splits a long string into adjacent literals.
_DICT_ITEM = re.compile(
    rf"""(?P<key>['"](?P<name>[\w/-]++)['"]: \[?)"""
    rf"(?:{_STRING_LITERAL}(?:\s+{_STRING_LITERAL}(?!:))*|(?P<number>\d+))"
)
_MIN_SECRET_LENGTH = 6  # in characters; a shorter value would match unrelated text

_secret_values: list[str] = []  # the longest first


def is_secret_name(name: str) -> bool:
    """Return whether a setting or header called `name` is likely to hold a credential."""
    return _SECRET_NAME.search(name) is not None


def is_data_key_name(name: str) -> bool:
    """Return whether a setting called `name`, such as PRIMARY_KEY, usually names a field."""
    return _DATA_KEY_NAME.search(name) is not None


def register_secrets(values: Iterable[str]) -> None:
    """Make `redact_secrets` mask each of `values` wherever it occurs, in this process."""
    long_values = {value for value in values if len(value) >= _MIN_SECRET_LENGTH}
    _secret_values[:] = sorted(long_values.union(_secret_values), key=len, reverse=True)


def redact_credentials(text: str) -> str:
    """Return `text` without the user names and passwords of the URLs in it."""
    return _PASSWORD.sub(r"\1***", _LOGIN.sub("", text) if "@" in text else text)


def redact_secrets(text: str) -> str:
    """Return `text` for a log: without credentials, secret settings or key-like parameters."""
    text = _TOKEN_USERINFO.sub("", redact_credentials(text))
    text = _DSN_PASSWORD.sub(r"\1***", _KEY.sub(r"\1***", text))
    text = _DICT_ITEM.sub(_mask_dict_item, text)
    for value in _secret_values:
        text = text.replace(value, "***")
    return text


def _mask_dict_item(item: re.Match[str]) -> str:
    is_counter = item["number"] and "/" in item["name"]  # a stat, such as "errors/auth"
    return f"{item['key']}'***'" if is_secret_name(item["name"]) and not is_counter else item[0]


def escape_login(url: str) -> str:
    """Percent-encode the credentials in `url`, so that no part is parsed as its host or path."""

    def escape_userinfo(match: re.Match[str]) -> str:
        user, _, password = match[0][:-1].partition(":")
        # A "%" stays if every one of them begins an escape.
        safe = "" if re.search(r"%(?![0-9a-fA-F]{2})", password) else "%"
        return f"{quote(user, safe='%')}:{quote(password, safe=safe)}@"

    return _LOGIN.sub(escape_userinfo, url, count=1) if "@" in url else url
