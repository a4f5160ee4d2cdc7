"""Run a crawl for a Python caller.

It runs in a new process, so the caller's event loop, signals, logging and limits stay as they are,
and Twisted's reactor, which can run only once, does not prevent a second crawl.
"""

import logging
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any

from weightcrawl.exceptions import CrawlError, UserError
from weightcrawl.processes.spawning import CHILD_COMMAND, build_startup_message
from weightcrawl.utils.redact import redact_secrets

logger = logging.getLogger("weightcrawl")


def crawl_in_child(spider_kwargs: dict[str, str], settings: dict[str, Any]) -> str:
    """Crawl with `spider_kwargs` and `settings`, and return the database's location.

    Raises UserError for invalid input, and CrawlError if the crawl fails or is stopped.
    """
    try:
        startup_message = build_startup_message(_run_child, spider_kwargs, pickle.dumps(settings))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise UserError(f"Name each class or function in `settings` by its path: {error}") from None
    # In a new session the child does not get Ctrl-C. Closing its input stops it cleanly.
    with subprocess.Popen(
        CHILD_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as child:
        assert child.stdin is not None and child.stdout is not None
        try:
            child.stdin.write(startup_message)
            child.stdin.flush()
            result = _forward_logs(child.stdout)
        finally:
            child.stdin.close()
            _forward_logs(child.stdout)
    if isinstance(result, str):
        return result
    raise result or CrawlError(
        f"The crawl's process ended with status {child.returncode}. Call again to resume."
    )


def _forward_logs(pipe: IO[bytes]) -> str | UserError | None:
    """Log the child's records from `pipe` until its result arrives. Return None at EOF."""
    with suppress(EOFError, pickle.UnpicklingError):
        while isinstance(message := pickle.load(pipe), tuple):
            logger.log(message[0], "%s", message[1])
        result: str | UserError = message
        return result
    return None


class _ParentPipeHandler(logging.Handler):
    """Sends pickled log records, and the result, to the parent over standard output."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # for what a site parser prints

    def emit(self, record: logging.LogRecord) -> None:
        self.send_message((record.levelno, redact_secrets(self.format(record))))

    def send_message(self, message: object) -> None:
        with suppress(OSError):  # the parent has died, and the crawl is about to stop
            self._pipe.write(pickle.dumps(message))
            self._pipe.flush()


def _run_child(spider_kwargs: dict[str, str], pickled_settings: bytes) -> None:
    parent = _ParentPipeHandler()
    try:
        parent.send_message(_run_spider(spider_kwargs, pickle.loads(pickled_settings), parent))
    except UserError as error:
        parent.send_message(
            (CrawlError if isinstance(error, CrawlError) else UserError)(str(error))
        )
    except Exception as error:
        parent.send_message(CrawlError(redact_secrets(f"{type(error).__name__}: {error}")))


def _run_spider(
    spider_kwargs: dict[str, str], overrides: dict[str, Any], log_handler: logging.Handler
) -> str:
    from scrapy.utils.project import get_project_settings

    from weightcrawl.feeds import get_feed_errors
    from weightcrawl.scrapy_utils.child_crawl import run_child_crawl
    from weightcrawl.scrapy_utils.crawler_process import disable_reactor_by_default
    from weightcrawl.scrapy_utils.shutdown import get_failure_message, was_interrupted
    from weightcrawl.spiders.weighted import WeightedSpider
    from weightcrawl.worker.context import get_context

    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "weightcrawl.settings")
    settings = get_project_settings()
    settings.setdict({"LOG_ENABLED": "LOG_FILE" in overrides} | overrides, "cmdline")
    disable_reactor_by_default(settings)
    logging.root.addHandler(log_handler)
    crawler = run_child_crawl(WeightedSpider, spider_kwargs, settings)
    if message := get_failure_message(crawler) or get_feed_errors(crawler):
        raise CrawlError(message)
    if was_interrupted(crawler) or (context := get_context(crawler)) is None:
        raise CrawlError("The crawl was stopped. Call again to resume.")
    return context.config.database
