"""The `export` command."""

import argparse
from contextlib import closing

from weightcrawl.cli import DatabaseCommand, FeedCommand
from weightcrawl.exceptions import UserError
from weightcrawl.utils.program import get_program_name


class Command(DatabaseCommand, FeedCommand):
    """Writes a stored crawl to feeds."""

    requires_crawler_process = True

    def syntax(self) -> str:
        """Return the usage line."""
        return "-O FEED [--rows KIND] [--since TIME] [--db DB]"

    def short_desc(self) -> str:
        """Return the one-line description."""
        return "Write the stored pages to a feed, without crawling"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Add this command's options to `parser`."""
        super().add_options(parser)
        parser.add_argument(
            "--rows", default="pages", metavar="KIND", help="pages (the default), items or chunks"
        )
        parser.add_argument(
            "--chunk-size", type=int, metavar="N", help="the maximum characters in a chunk"
        )
        parser.add_argument(
            "--since", metavar="TIME", help="only what has changed or left since this ISO 8601 time"
        )

    def run_command(self, args: list[str], opts: argparse.Namespace) -> None:
        """Write the rows that `opts` selects. Raise UserError if `args` is not empty."""
        from weightcrawl.feeds.spider import ExportSpider
        from weightcrawl.rows import CHUNK_SIZE, RowQuery, format_stored_time
        from weightcrawl.store.connection import open_database

        assert self.settings is not None
        if args or opts.spargs or not self.settings.getdict("FEEDS"):
            raise UserError(f"Write: {get_program_name()} export {self.syntax()}")
        if opts.chunk_size is not None and opts.rows != "chunks":
            raise UserError("--chunk-size goes with --rows chunks.")
        query = RowQuery(
            opts.rows,
            CHUNK_SIZE if opts.chunk_size is None else opts.chunk_size,
            None if opts.since is None else format_stored_time(opts.since),
        )
        location = self.get_database_location(opts)
        with closing(open_database(location)) as db:
            self.run_spider(ExportSpider, db=db, location=location, query=query)
