"""Conversion of a `since` value to the database's timestamp format."""

from datetime import UTC, date, datetime

from weightcrawl.exceptions import UserError

Since = str | date | None


def format_stored_time(since: str | date) -> str:
    """Return `since` in ISO 8601, in UTC and to the second. A time without a zone is in UTC.

    Raise `UserError` if `since` is not an ISO 8601 date or time.
    """
    try:
        timestamp = datetime.fromisoformat(str(since).strip())
        timestamp = timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp
    except ValueError, OverflowError:
        raise UserError(
            f"{str(since)!r} is not a time. Use ISO 8601, such as "
            "2025-06-30 or 2025-06-30T22:00:00Z."
        ) from None
    return timestamp.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"
