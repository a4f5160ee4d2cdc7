"""Read a browser's cookies.txt, in Netscape's format, as curl and wget write it too."""

import re
from math import inf
from pathlib import Path

from weightcrawl.download.cookies import Cookie
from weightcrawl.exceptions import UserError

_LINE = re.compile(
    rb"(#HttpOnly_)?(\.?[\w.:\[\]-]+)[ \t]+(TRUE|FALSE)[ \t]+(/[^\t]*?)[ \t]+(TRUE|FALSE)"
    rb"(?:[ \t]+(-?\d+(?:\.\d*)?)(?:\t| +)|\t\t)"
    rb"([^\t]*(?=\t)|[^\t ]*)(?:[ \t]+([^\t]*))?",  # between tabs, a name may hold spaces
    re.IGNORECASE,
)
_EXPORT_ADVICE = "Export the site's cookies from your browser in Netscape's format, as cookies.txt."


def read_cookie_file(path: str) -> list[Cookie]:
    """Return the cookies in the file `path`. Raise UserError if it has none, or an invalid line."""
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        # `path` may be the cookies themselves, which must not be shown.
        name = "the file" if "=" in path else path
        raise UserError(
            f"-a cookies: cannot read {name}: {error.strerror}. {_EXPORT_ADVICE}"
        ) from None
    if b"\0" in content:
        raise UserError(f"{path} is not plain text. Save it as UTF-8. {_EXPORT_ADVICE}")
    cookies = []
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        line = line.strip()
        if (match := _LINE.fullmatch(line)) and (cookie := _build_cookie(match)).is_sendable:
            cookies.append(cookie)
        elif line.startswith(b"#HttpOnly_") or (line and not line.startswith(b"#")):
            # The line is not shown, since it may hold a secret.
            raise UserError(
                f"{path}, line {number}: not the seven fields of a cookie. {_EXPORT_ADVICE}"
            )
    if not cookies:
        raise UserError(f"{path} holds no cookies. {_EXPORT_ADVICE}")
    return cookies


def _build_cookie(match: re.Match[bytes]) -> Cookie:
    http_only, domain, includes_subdomains, path, is_secure, expires, name, value = match.groups(
        b""
    )
    host = domain.decode().lower()
    if re.fullmatch(r"([^:]+|\[.*]):\d+", host):  # wget adds the port
        host = host.rpartition(":")[0]
    seconds = float(expires or 0)
    return Cookie(
        name,
        value,
        host.strip("[]").lstrip("."),
        path.decode("latin-1"),
        is_host_only=includes_subdomains.upper() == b"FALSE" and not domain.startswith(b"."),
        is_secure=is_secure.upper() == b"TRUE",
        is_http_only=bool(http_only),
        expires=seconds if seconds > 0 else inf,
        is_login=True,
    )
