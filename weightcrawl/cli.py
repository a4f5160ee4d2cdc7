"""Base classes of the commands. Scrapy would register any class in commands/ as a command."""

import argparse
import gc
import io
import logging
import os
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from scrapy import Spider
from scrapy.commands import BaseRunSpiderCommand, ScrapyCommand
from scrapy.settings import BaseSettings

from weightcrawl.addon import Addon
from weightcrawl.core import defaults
from weightcrawl.exceptions import UserError
from weightcrawl.processes import raise_file_limit, raise_gc_threshold
from weightcrawl.scrapy_utils.crawler_process import disable_reactor_by_default, run_crawler
from weightcrawl.utils.program import get_program_name
from weightcrawl.utils.redact import redact_credentials
from weightcrawl.utils.terminal import ProgressBar, escape_controls

if TYPE_CHECKING:
    from weightcrawl.search.searcher import Searcher

_MAX_LISTED_DATABASES = 8  # in an error message, to keep it short


class BaseCommand(ScrapyCommand, ABC):
    """A command that reports a UserError as one line, with exit status 2."""

    requires_project = True

    @abstractmethod
    def run_command(self, args: list[str], opts: argparse.Namespace) -> None:
        """Do the command's work for the positional `args` and the options `opts`."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Apply Scrapy's `args` and `opts`, and tune the garbage collector."""
        raise_gc_threshold()
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        """Run the command with `args` and `opts`, and set `exitcode`."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a console may lack a page's characters
        try:
            self.run_command(args, opts)
            gc.freeze()  # skips the full collection at interpreter exit
            sys.stdout.flush()
        except UserError as error:
            if self.settings and self.settings["LOG_FILE"] and self.crawler_process:
                logging.getLogger("weightcrawl").error("%s", error)
            self.print_error(str(error))
            self.exitcode = 2
        except KeyboardInterrupt:
            self.exitcode = 130
        except BrokenPipeError:  # as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def reject_positional_arguments(self, name: str, args: list[str]) -> None:
        """Raise UserError with the syntax of the command `name`, unless `args` is empty."""
        if args:
            raise UserError(
                f"Unexpected {args[0]!r}. Write: {get_program_name()} {name} {self.syntax()}"
            )

    def print_error(self, message: str) -> None:
        """Print `message` to standard error, without credentials or control characters."""
        print(f"weightcrawl: {escape_controls(redact_credentials(message))}", file=sys.stderr)


class DatabaseCommand(BaseCommand, ABC):
    """A command that reads an existing crawl database."""

    requires_crawler_process = False
    default_settings: ClassVar[dict[str, Any]] = {"WEIGHTCRAWL_DIR": defaults.WEIGHTCRAWL_DIR}

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Add `--db` to `parser`."""
        super().add_options(parser)
        parser.add_argument("--db", help="the crawl database (default: the only one in crawls/)")

    def get_database_location(self, opts: argparse.Namespace) -> str:
        """Return `opts.db`, or else the only database in WEIGHTCRAWL_DIR. Raises UserError."""
        assert self.settings is not None
        if opts.db:
            return str(opts.db)
        directory = Path(self.settings["WEIGHTCRAWL_DIR"])
        paths = sorted(map(str, directory.glob("*.db")))
        if not paths:
            raise UserError(f"There is no crawl in {directory}/. Run a crawl first, or pass --db.")
        if len(paths) > 1:
            choices = " or ".join(f"--db {path}" for path in paths[:_MAX_LISTED_DATABASES])
            raise UserError(f"Choose a crawl: {choices}")
        return paths[0]


class SearchCommand(DatabaseCommand, ABC):
    """A command that searches a crawl database."""

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Add `--weight` to `parser`."""
        super().add_options(parser)
        parser.add_argument(
            "--weight", action="append", default=[], metavar="NAME=N", help="change a weight"
        )

    def open_searcher(self, opts: argparse.Namespace) -> Searcher:
        """Return a Searcher for the database and the weights in `opts`, with an updated index."""
        from weightcrawl.search.searcher import Searcher

        assert self.settings is not None
        return Searcher(
            self.get_database_location(opts),
            weights=dict(map(_parse_weight, opts.weight)),
            folder=self.settings["WEIGHTCRAWL_DIR"],
            progress=ProgressBar("Indexing"),
        )


def _parse_weight(option: str) -> tuple[str, float]:
    name, _, number = option.partition("=")
    try:
        return name.strip(), float(number)
    except ValueError:
        raise UserError(f"--weight {option} is not valid. Write --weight title=12.") from None


class FeedCommand(BaseCommand, BaseRunSpiderCommand, ABC):
    """A command that runs a spider and writes feeds."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Apply `args` and `opts`, and move `-o` and `-O` into FEEDS. Exit with 2 if invalid."""
        from weightcrawl.feeds import apply_output_options

        settings = self.settings
        assert settings is not None
        outputs = argparse.Namespace(output=opts.output, overwrite_output=opts.overwrite_output)
        opts.output = opts.overwrite_output = None
        super().process_options(args, opts)
        try:
            apply_output_options(settings, outputs)  # after -s, which may add formats
        except UserError as error:
            self.print_error(str(error))
            sys.exit(2)
        raise_file_limit()
        if is_own_project(settings):  # another project's plugins may need the reactor
            disable_reactor_by_default(settings)
            if settings.getpriority("LOG_LEVEL") > settings.getpriority("LOG_LEVELS"):  # type: ignore[operator]
                levels = settings.getdict("LOG_LEVELS") | {"scrapy": settings["LOG_LEVEL"]}
                settings.set("LOG_LEVELS", levels, "cmdline")

    def run_spider(self, spider: str | type[Spider], **arguments: Any) -> None:
        """Run `spider` with `arguments` until it closes, and set `exitcode` from its result."""
        from weightcrawl.feeds import get_feed_errors
        from weightcrawl.scrapy_utils.shutdown import get_failure_message, was_interrupted

        process, settings = self.crawler_process, self.settings
        assert process is not None and settings is not None
        crawler = process.create_crawler(spider)
        run_crawler(process, crawler, arguments)
        if process.bootstrap_failed:
            self.exitcode = 1
        elif was_interrupted(crawler) and not get_failure_message(crawler):
            self.exitcode = 130  # the outputs are incomplete
        elif message := get_failure_message(crawler) or get_feed_errors(crawler):
            if settings["LOG_FILE"] or not settings.getbool("LOG_ENABLED"):
                self.print_error(message)
            self.exitcode = 1


def has_weightcrawl(settings: BaseSettings) -> bool:
    """Return whether `settings` enable weightcrawl. Scrapy loads our commands in any project."""
    return is_own_project(settings) or Addon.is_enabled(settings)


def is_own_project(settings: BaseSettings) -> bool:
    """Return whether `settings` are this project's, and not those of one with the add-on."""
    return bool(settings["COMMANDS_MODULE"] == "weightcrawl.commands")
