"""Keep secrets and page contents out of the log."""

import copy
import logging
from collections.abc import Iterator, Mapping
from logging import LogRecord
from typing import Any, Self

from scrapy import LogRootFormatter, Spider
from scrapy.crawler import Crawler
from scrapy.logformatter import LogFormatter, LogFormatterResult
from scrapy.settings import BaseSettings
from scrapy.utils.log import LogCounterHandler

from weightcrawl.utils.redact import (
    is_data_key_name,
    is_secret_name,
    redact_secrets,
    register_secrets,
)
from weightcrawl.utils.terminal import escape_controls


def install_redaction(settings: BaseSettings) -> None:
    """Redact secrets, including those in `settings`, in every log handler that exists now.

    A filter is used, and not a formatter, so that a project keeps its own handlers and format.
    """
    register_secrets(_find_secrets(settings))
    register_secrets(_find_secrets(settings.getdict("DEFAULT_REQUEST_HEADERS")))
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    for logger in loggers:
        for handler in getattr(logger, "handlers", ()):  # a PlaceHolder has none
            if not isinstance(handler, LogCounterHandler | logging.NullHandler):
                handler.addFilter(_redact_record)


def _find_secrets(values: Mapping[Any, Any]) -> Iterator[str]:
    """Yield the strings in `values` whose keys name a secret."""
    for name in values:
        if isinstance(name, str) and is_secret_name(name) and isinstance(values[name], str):
            if is_data_key_name(name) and not any(map(str.isdigit, values[name])):
                continue  # Azure calls a credential a primary key too, but that has digits
            yield values[name]
            if name.lower().endswith("authorization"):
                yield values[name].partition(" ")[2]  # without the scheme, such as "Bearer"


def _redact_record(record: LogRecord) -> LogRecord:
    """Return `record` itself if it has no secret, or else a redacted copy."""
    try:
        message = record.getMessage()
    except Exception:  # the handler reports it; from a filter, it would reach the caller
        return record
    traceback = logging.Formatter().formatException(record.exc_info) if record.exc_info else ""
    safe_message, safe_traceback = redact_secrets(message), redact_secrets(traceback)
    if safe_message != message:
        record = copy.copy(record)
        record.msg, record.args, record.message = safe_message, None, safe_message
    if safe_traceback != traceback:
        record = copy.copy(record)
        record.exc_info, record.exc_text = None, safe_traceback
    return record


class RedactingFormatter(LogRootFormatter):
    """Scrapy's log format with secrets redacted. It works before a crawler exists."""

    def format(self, record: LogRecord) -> str:
        """Return the text of `record`, with secrets redacted and control characters escaped."""
        return escape_controls(redact_secrets(super().format(record)))


class BriefLogFormatter(LogFormatter):
    """Logs an item's response instead of the item, which contains a page's full text."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Install redaction before `crawler` logs its settings, even without the add-on."""
        install_redaction(crawler.settings)
        return cls()

    def scraped(self, item: Any, response: Any, spider: Spider) -> Any:
        """Return None, so that a scraped `item` is not logged."""
        return None

    def dropped(
        self, item: Any, exception: BaseException, response: Any, spider: Spider
    ) -> LogFormatterResult:
        """Return Scrapy's message for `exception`, naming `response` instead of `item`."""
        return super().dropped(response, exception, response, spider)

    def item_error(
        self, item: Any, exception: BaseException, response: Any, spider: Spider
    ) -> LogFormatterResult:
        """Return Scrapy's message for `exception`, naming `response` instead of `item`."""
        return super().item_error(response, exception, response, spider)
