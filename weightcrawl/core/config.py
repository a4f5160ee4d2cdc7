"""Build a crawl's configuration from its arguments and settings."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from weightcrawl.core.arguments import Arguments, RenderMode, RowKind, format_argument
from weightcrawl.core.auth import AuthConfig
from weightcrawl.core.format_2_job import compute_format_2_id
from weightcrawl.core.job import Job, SpiderTraits, hash_text
from weightcrawl.core.referrer import ReferrerPolicy
from weightcrawl.exceptions import UserError
from weightcrawl.extract.buckets import load_table
from weightcrawl.extract.documents import get_readable_extensions
from weightcrawl.extract.options import ExtractOptions, MarkdownMode
from weightcrawl.frontier.politeness import PolitenessConfig
from weightcrawl.frontier.transaction import FrontierConfig
from weightcrawl.parsers.loading import load_parsers
from weightcrawl.parsers.record_builder import RecordBuilder
from weightcrawl.store.connection import open_database
from weightcrawl.store.database import Database, StoreError
from weightcrawl.store.previous_runs import find_items, find_parser_output, get_markdown_mode
from weightcrawl.store.schema import MAX_URL_LENGTH
from weightcrawl.traps.rules import TrapRules
from weightcrawl.urls.canonical import get_origin
from weightcrawl.urls.policy import (
    BINARY_EXTENSIONS,
    OFFICE_EXTENSIONS,
    LinkFilter,
    LinkPolicy,
    Scope,
)

_MAX_NAME_LENGTH = 100  # characters of a database's file name, within file systems' limits
_REPLAY_SLOTS = 64  # concurrent reads of an archive, which no politeness limits


@dataclass(frozen=True)
class CrawlConfig:
    """Everything about a crawl that is fixed before its first request."""

    arguments: Arguments
    options: ExtractOptions
    record_builder: RecordBuilder
    frontier: FrontierConfig
    auth: AuthConfig
    referrer_policy: ReferrerPolicy
    source_description: str  # the seed or the list, safe to show
    database: str

    @property
    def policy(self) -> LinkPolicy:
        """The link policy, which the frontier and the link pipeline share."""
        return self.frontier.policy

    def needs_body(self, url: str, media_type: str) -> bool:
        """Return whether a parser, the mirror or the WARC uses a body of `media_type` at `url`."""
        if self.record_builder.find_parser(url, media_type):
            return True
        is_archiving = self.arguments.mirror or self.arguments.warc
        is_media = media_type.startswith(("image/", "audio/", "video/", "font/"))
        return bool(is_archiving) and not (is_media or self.policy.has_binary_extension(url))


def make_config(arguments: Arguments, settings: BaseSettings, spider: SpiderTraits) -> CrawlConfig:
    """Combine `arguments`, `settings` and `spider`, or raise UserError for an invalid one.

    If the crawl database exists, it supplies the default of `markdown`, and a job that would
    erase its items is refused.
    """
    options = ExtractOptions(
        load_table(arguments.buckets),
        arguments.markdown or "off",
        arguments.content,
        arguments.exclude,
        hash_routes=arguments.render is not RenderMode.NEVER,
    )
    sources = [arguments.parsers] if arguments.parsers else []
    record_builder = RecordBuilder(load_parsers(sources + settings.getlist("WEIGHTCRAWL_PARSERS")))
    policy = _build_link_policy(arguments, settings, record_builder, spider)
    referrer_policy = ReferrerPolicy(settings)
    job = Job(
        arguments, settings, spider, policy, options, tuple(map(type, record_builder.site_parsers))
    )
    database = arguments.db or str(Path(settings["WEIGHTCRAWL_DIR"], _get_database_name(job)))
    markdown: MarkdownMode = "off"
    # A database that is missing has nothing to keep, and one that is unusable is reported later.
    with suppress(StoreError), closing(open_database(database)) as db:
        markdown = get_markdown_mode(db)
        if not arguments.force:
            _check_stored_items(db, job)
    markdown = arguments.markdown or markdown
    if markdown == "off" and arguments.rows is RowKind.CHUNKS:
        markdown = "on"
    options = replace(options, markdown=markdown)
    job = replace(job, options=options)
    frontier = FrontierConfig(
        job_id=job.compute_id(),
        format_2_job_id=compute_format_2_id(job),
        markdown=markdown,
        policy=policy,
        politeness=_build_politeness_config(arguments, settings),
        traps=TrapRules(
            settings.getint("WEIGHTCRAWL_TRAP_PAGES"),
            frozenset(format_argument(settings["WEIGHTCRAWL_WHOLE_FAMILIES"]).split()),
        ),
        extraction_hash=job.compute_extraction_hash(),
        revalidates=not (arguments.mirror or arguments.warc or arguments.replay),
        source_id=job.source_id,
        weights=options.table.get_weights(),
        max_pages=arguments.max_pages,
        fresh=arguments.fresh,
        force=arguments.force,
        prune=arguments.prune,
        is_private=spider.auth.is_private,
        max_redirects=settings.getint("REDIRECT_MAX_TIMES"),
        lease_seconds=settings.getfloat("WEIGHTCRAWL_LEASE_SECONDS"),
    )
    first, *others = job.sources
    description = f"{first} and {len(others)} more" if others else first
    return CrawlConfig(
        arguments,
        options,
        record_builder,
        frontier,
        spider.auth,
        referrer_policy,
        description,
        database,
    )


def _check_stored_items(db: Database, job: Job) -> None:
    """Raise UserError if `job` lacks the code that made stored items, and would erase them."""

    def is_selected(url: str) -> bool:
        return not job.arguments.seed or any(job.policy.is_in_scope(url, s) for s in job.sources)

    if not job.parser_classes and (url := find_parser_output(db, is_selected)):
        raise UserError(
            f"{db.name} holds data or items from site parsers, as for {url} , and a run without"
            " them would erase those. Pass the same -a parsers=, another -a db=, or -a force=true."
        )
    has_middleware = any(job.get_user_components("SPIDER_MIDDLEWARES").values())
    can_yield_items = job.parser_classes or job.spider.classes or has_middleware
    if not can_yield_items and (url := find_items(db, is_selected)):
        raise UserError(
            f"{db.name} holds items from another spider or a spider middleware, as for {url} , and"
            " this run would erase them. Run that spider, or pass another -a db= or -a force=true."
        )


def _build_politeness_config(arguments: Arguments, settings: BaseSettings) -> PolitenessConfig:
    slots = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
    if arguments.replay:  # no host is contacted, and a retry would read the same response
        return PolitenessConfig(
            max_slots=_REPLAY_SLOTS, initial_slots=_REPLAY_SLOTS, max_attempts=1
        )
    retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
    return PolitenessConfig(slots, retries + 1, settings.getfloat("WEIGHTCRAWL_PATIENCE"))


def _build_link_policy(
    arguments: Arguments,
    settings: BaseSettings,
    record_builder: RecordBuilder,
    spider: SpiderTraits,
) -> LinkPolicy:
    binary_extensions = BINARY_EXTENSIONS
    if not (arguments.mirror or arguments.warc or record_builder.site_parsers):
        binary_extensions |= OFFICE_EXTENSIONS - get_readable_extensions()
    depth = arguments.depth
    if depth is None:
        depth = settings.getint("DEPTH_LIMIT") or None
    return LinkPolicy(
        scope=Scope.ANY if spider.has_own_scope else arguments.scope,
        depth=depth,
        allow=arguments.allow,
        deny=arguments.deny,
        filters=[_load_link_filter(name) for name in settings.getlist("WEIGHTCRAWL_LINK_FILTERS")],
        binary_extensions=binary_extensions,
        max_length=min(settings.getint("URLLENGTH_LIMIT") or MAX_URL_LENGTH, MAX_URL_LENGTH),
        ignored_params=arguments.ignore_params,
        allowed_domains=spider.allowed_domains,
        keep=arguments.keep,
    )


def _load_link_filter(name: str | LinkFilter) -> LinkFilter:
    try:
        link_filter: LinkFilter = load_object(name)
    except (ImportError, NameError, ValueError) as error:
        raise UserError(
            f"WEIGHTCRAWL_LINK_FILTERS: {error}. Name a function as module.function, on PYTHONPATH."
        ) from None
    return link_filter


def _get_database_name(job: Job) -> str:
    source, spider = job.sources[0], job.spider
    host = get_origin(source).partition("://")[2]
    name = host if job.arguments.seed else Path(source.partition("?")[0]).stem
    name = re.sub(r"[^\w.-]+", "_", name).strip("._")[:_MAX_NAME_LENGTH] or "crawl"
    if spider.is_on_scrapyd:
        description = f"({job.selection_text}, {spider.name!r}, {spider.own_arguments_text!r})"
        name += f"-{hash_text(description)[:8]}"
    return f"{name}.db"
