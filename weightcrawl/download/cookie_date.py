"""The cookie date algorithm of RFC 6265 §5.1.1."""

import re
from datetime import UTC, datetime

_DELIMITERS = re.compile(r"[\x09\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A token is the first of these fields that it matches and that has no value yet.
_FIELD_PATTERNS = {
    "time": re.compile(r"([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(?![0-9])"),
    "day": re.compile(r"[0-9]{1,2}(?![0-9])"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"[0-9]{2,4}(?![0-9])"),
}
_MIN_YEAR = 1601  # an earlier date is invalid


def parse_cookie_date(text: str) -> float | None:
    """Return the Unix time of the Expires value `text`, read as UTC, or None if it is invalid."""
    fields: dict[str, re.Match[str]] = {}
    for token in _DELIMITERS.split(text.lower()):
        for name, pattern in _FIELD_PATTERNS.items():
            if name not in fields and (match := pattern.match(token)):
                fields[name] = match
                break
    if len(fields) < len(_FIELD_PATTERNS):
        return None
    year = int(fields["year"][0])
    if year < 100:  # two digits mean 1970 to 2069
        year += 1900 if year >= 70 else 2000
    if year < _MIN_YEAR:
        return None
    month = _MONTHS.index(fields["month"][0]) + 1
    day = int(fields["day"][0])
    hour, minute, second = map(int, fields["time"].groups())
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None
