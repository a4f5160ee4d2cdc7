"""The settings that replace Scrapy's feed components with those of this package."""

import argparse
import re
from pathlib import Path, PurePath
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.conf import feed_process_params_from_cli

from weightcrawl.core.components import add_components
from weightcrawl.exceptions import UserError
from weightcrawl.utils.redact import redact_credentials

SQL_FEEDS = "WEIGHTCRAWL_SQL_FEEDS"  # the entries of FEEDS that name a database

_SQL_FORMATS = ("sql", "sqlite", "sqlite3", "db")
_DATABASE_URL = re.compile(r"(?:sqlite|postgres|postgresql|mysql|mariadb)(?:\+\w+)?://")
_SCHEME = re.compile(r"(?!file:)([a-z][a-z0-9+.-]+):")
_EXTENSIONS = {
    "scrapy.extensions.feedexport.FeedExporter": None,
    "weightcrawl.feeds.files.FileFeeds": 0,
    "weightcrawl.feeds.sql.extension.SqlFeeds": 0,
}
_EXPORTERS = {
    "json": "weightcrawl.feeds.exporters.JsonExporter",
    **dict.fromkeys(("jsonl", "jsonlines", "jl"), "weightcrawl.feeds.exporters.JsonLinesExporter"),
    "csv": "weightcrawl.feeds.exporters.CsvExporter",
    "xml": "weightcrawl.feeds.exporters.XmlExporter",
}
# Scrapy imports every exporter that is listed, so this one is listed only when it is needed.
_PARQUET_EXPORTER = {"parquet": "weightcrawl.feeds.parquet.ParquetExporter"}
_STORAGES = dict.fromkeys(("", "file"), "weightcrawl.feeds.storage.AtomicFileStorage")
_COMPRESSORS = {
    ".gz": "weightcrawl.feeds.compression.FastGzipPlugin",
    ".zst": "weightcrawl.feeds.compression.ZstdPlugin",
    ".bz2": "scrapy.extensions.postprocessing.Bz2Plugin",
    ".xz": "scrapy.extensions.postprocessing.LZMAPlugin",
}


def install_feeds(settings: BaseSettings) -> None:
    """Register the feed components in `settings`, and move SQL feeds from FEEDS to `SQL_FEEDS`.

    Call this once FEEDS is set. It is idempotent.
    """
    file_feeds: dict[str, Any] = {}
    sql_feeds = settings.getdict(SQL_FEEDS)
    for name, user_options in settings.getdict("FEEDS").items():
        uri = str(name.absolute()) if isinstance(name, Path) else str(name)
        feed = _infer_feed_options(uri) | dict(user_options)
        overwrite = feed.pop("overwrite", None)  # the older spelling of `mode`
        if feed.get("mode") is None:
            feed["mode"] = _get_default_mode(uri, overwrite, settings["FEED_MODE"])
        if feed.get("item_classes"):
            feed.setdefault("item_filter", "weightcrawl.feeds.items.ItemClassFilter")
        (sql_feeds if feed["format"] in _SQL_FORMATS else file_feeds)[uri] = feed
    _replace_setting(settings, "FEEDS", file_feeds)
    _replace_setting(settings, SQL_FEEDS, sql_feeds)
    # At the add-on priority, so that add-ons, which are loaded later, can override the entries.
    add_components(settings, "EXTENSIONS", _EXTENSIONS, min_priority="addon")
    add_components(settings, "FEED_STORAGES", _STORAGES, min_priority="addon")
    add_components(settings, "FEED_EXPORTERS", _EXPORTERS, min_priority="addon")
    _add_parquet_exporter(settings)


def apply_output_options(settings: BaseSettings, opts: argparse.Namespace) -> None:
    """Move -o and -O from `opts` into FEEDS in `settings`. Raise UserError for an unknown format.

    Scrapy itself infers a format only from a single lower-case file extension.
    """
    if not (opts.output or opts.overwrite_output):
        return
    # Only the formats' names matter here, and ordinary spiders must not get our exporters.
    formats = dict.fromkeys(
        [*_SQL_FORMATS, *_EXPORTERS, *_PARQUET_EXPORTER], ""
    ) | settings.getdict("FEED_EXPORTERS")
    extended_settings = settings.copy()
    _replace_setting(extended_settings, "FEED_EXPORTERS", formats)
    known_formats = [
        format_name
        for format_name, path in extended_settings.getwithbase("FEED_EXPORTERS").items()
        if path is not None
    ]

    def append_format(feed: str) -> str:
        if feed.rpartition(":")[2] in known_formats:
            return feed
        if (format_name := _infer_feed_options(feed)["format"]) not in known_formats:
            raise UserError(
                f"Cannot tell the format of the feed {redact_credentials(feed)}. "
                f"End its name in .jsonl, "
                ".json, .csv, .xml, .parquet or .sqlite, or name a database's URL."
            )
        return f"{feed}:{format_name}"

    feeds = feed_process_params_from_cli(
        extended_settings,
        list(map(append_format, opts.output or ())),
        overwrite_output=list(map(append_format, opts.overwrite_output or ())),
    )
    completed_feeds = {
        uri: _infer_feed_options(str(uri)) | dict(feed) for uri, feed in feeds.items()
    }
    settings.set("FEEDS", completed_feeds, "cmdline")
    _add_parquet_exporter(settings)
    opts.output = opts.overwrite_output = None


def is_database_url(uri: str) -> bool:
    """Return True if `uri` has the scheme of a supported database."""
    return bool(_DATABASE_URL.match(uri))


def _infer_feed_options(uri: str) -> dict[str, Any]:
    """Return the feed options that a `uri` such as `pages.jsonl.gz` implies."""
    if is_database_url(uri):
        return {"format": "sql"}
    path = PurePath(uri.lower())
    if path.suffix in _COMPRESSORS:
        return _infer_feed_options(path.stem) | {"postprocessing": [_COMPRESSORS[path.suffix]]}
    return {"format": path.suffix[1:].replace("ndjson", "jsonl")}


def _get_default_mode(uri: str, overwrite: bool | None, feed_mode: str | None) -> str:
    if overwrite is not None:
        return "overwrite" if overwrite else "append"
    scheme = None if is_database_url(uri) else _SCHEME.match(uri)
    if scheme and scheme[1] == "s3" and feed_mode == "append":
        return "overwrite"  # an object in S3 cannot be appended to
    return feed_mode or ("overwrite" if scheme else "append")  # as Scrapy's storages choose


def _add_parquet_exporter(settings: BaseSettings) -> None:
    if any(feed.get("format") == "parquet" for feed in settings.getdict("FEEDS").values()):
        add_components(settings, "FEED_EXPORTERS", _PARQUET_EXPORTER, min_priority="addon")


def _replace_setting(settings: BaseSettings, name: str, value: dict[str, Any]) -> None:
    """Set `name` to `value` at its current priority, or at an add-on's if it has the default."""
    settings.set(name, value, settings.getpriority(name) or "addon")
