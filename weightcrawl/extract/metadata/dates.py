"""Parsing of dates into ISO 8601. A date without a year or a day is rejected."""

import re
from collections.abc import Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple

# English, German, French, Spanish, Italian, Portuguese, Dutch, Swedish, Polish and Russian.
_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari stycznia января",
    "february februar février febrero febbraio fevereiro februari lutego февраля",
    "march märz mars marzo março maart marca марта",
    "april avril abril aprile kwietnia апреля",
    "may mai mayo maggio maio mei maj maja мая",
    "june juni juin junio giugno junho czerwca июня",
    "july juli juillet julio luglio julho lipca июля",
    "august août agosto augustus augusti sierpnia августа",
    "september septembre septiembre settembre setembro września сентября",
    "october oktober octobre octubre ottobre outubro października октября",
    "november novembre noviembre novembro listopada ноября",
    "december dezember décembre diciembre dicembre dezembro grudnia декабря",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
}
# Years outside this range, and the Unix epoch, are placeholders for "not set".
_VALID_YEARS = range(1900, 2100)
_EPOCH_DAY = "1970-01-01"
# Characters of a field that are searched for a date.
_MAX_FIELD_LENGTH = 100

_YEAR = re.compile(r"(?:19|20)\d\d")
_ISO_DATE = re.compile(r"\d{4}-?\d\d-?\d\d(?:[T ]\d\d:\d\d|$)")
_RFC_2822_DATE = re.compile(r"\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d \S+$")


class DateMatch(NamedTuple):
    """A date in ISO 8601, and its character range in the searched line."""

    value: str
    start: int
    end: int


def parse_date(value: str, language: str = "") -> str | None:
    """Return the date or time in the field `value` in ISO 8601, or None.

    `language` is as for `find_dates`.
    """
    value = value.strip()[:_MAX_FIELD_LENGTH]
    try:
        if _ISO_DATE.match(value):
            timestamp = datetime.fromisoformat(value.replace(" UTC", "Z"))
            return _format_iso(timestamp, has_time=":" in value)
        if _RFC_2822_DATE.match(value):
            return _format_iso(parsedate_to_datetime(value), has_time=True)
    except ValueError:
        pass  # for example a time zone name after the time, which `find_dates` ignores
    return next((match.value for match in find_dates(value, language)), None)


def find_dates(line: str, language: str = "") -> Iterator[DateMatch]:
    """Yield the valid dates in `line`. `language` decides if 03/05/2019 is in March or in May."""
    if not has_year(line):
        return
    for match in _compile_date_pattern().finditer(line):
        try:
            timestamp = datetime(*_parse_day(match, language), *_parse_time(match))
        except KeyError, ValueError:
            continue
        if value := _format_iso(timestamp, has_time=bool(match["hour"])):
            yield DateMatch(value, *match.span())


def has_year(text: str) -> bool:
    """Return whether `text` contains a number from 1900 to 2099. This is a fast pre-check."""
    return ("20" in text or "19" in text) and _YEAR.search(text) is not None


@cache
def _compile_date_pattern() -> re.Pattern[str]:
    year = r"(?:19|20)\d\d"
    day = r"\d\d?"
    name = r"[^\W\d_]{3,12}"
    # The text of adjacent inline elements may have no separator: "By Ann LeeMar 5, 2019".
    english_name = r"(?:\b|(?-i:(?<=[a-z])(?=[A-Z])))(?P<m4>(?-i:[A-Za-z][a-z]{2,8}|[A-Z]{3,9}))"
    return re.compile(
        rf"""(?<![\d.])(?:
            (?P<y1>{year})\ ?[-/.年년]\ ?(?P<m1>{day})\ ?[-/.月월]\ ?(?P<d1>{day})(?!\d)
            (?:\ ?[日일号])?
          | (?P<first>{day})(?P<sep>[-/.])(?P<second>{day})(?P=sep)(?P<y2>{year})(?!\d)
          | (?P<d3>{day})(?:st|nd|rd|th|er|\.)?[\ -](?:of\ |de\ )?(?P<m3>{name})\.?,?[\ -](?:de\ )?
            (?P<y3>{year})(?!\d)
          | {english_name}\.?[\ -](?P<d4>{day})(?:st|nd|rd|th)?(?:\ ?,\ ?|[\ -])(?P<y4>{year})(?!\d)
        )(?:
            (?:T|,?\ (?:at\ |-\ )?|(?<=[日일]))(?P<hour>[012]?\d):(?P<minute>[0-5]\d)
            (?::(?P<seconds>[0-5]\d))?(?:\ ?(?P<meridiem>[ap])\.?m\b)?
        )?""",
        re.VERBOSE | re.IGNORECASE,
    )


def _parse_day(match: re.Match[str], language: str) -> tuple[int, int, int]:
    """Return the year, month and day of `match`.

    Raise KeyError for an unknown month name, and ValueError if the order is ambiguous.
    """
    if match["y1"]:
        return int(match["y1"]), int(match["m1"]), int(match["d1"])
    if name := match["m3"] or match["m4"]:
        year, day = match["y3"] or match["y4"], match["d3"] or match["d4"]
        return int(year), _MONTHS[name.lower()], int(day)
    first, second = int(match["first"]), int(match["second"])
    if first == second or max(first, second) > 12:
        return int(match["y2"]), min(first, second), max(first, second)
    if match["sep"] != "." and language.lower() in ("", "en"):
        raise ValueError(f"The month in {match[0]!r} is ambiguous for language={language!r}.")
    if language.lower() == "en-us":
        return int(match["y2"]), first, second
    return int(match["y2"]), second, first


def _parse_time(match: re.Match[str]) -> tuple[int, int, int]:
    hour = int(match["hour"] or 0)
    if meridiem := match["meridiem"]:
        hour = hour % 12 + (12 if meridiem in "pP" else 0)
    return hour, int(match["minute"] or 0), int(match["seconds"] or 0)


def _format_iso(timestamp: datetime, *, has_time: bool) -> str | None:
    day = timestamp.date().isoformat()
    if timestamp.year not in _VALID_YEARS or day == _EPOCH_DAY:
        return None
    return timestamp.isoformat(timespec="seconds") if has_time else day
