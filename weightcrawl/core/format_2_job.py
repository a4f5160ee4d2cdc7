"""The job ID that release 0.2.0 stored in format 2, so that its unfinished runs resume.

That ID is a hash of the `repr` of 0.2.0's own objects. Every literal here is stored data.
"""

from weightcrawl.core import defaults
from weightcrawl.core.job import (
    RECORD_HEADERS,
    RECORD_SETTINGS,
    Job,
    describe_component,
    hash_text,
)
from weightcrawl.extract.documents import get_readable_types

_VERSION = "0.2.0"
_MIDDLEWARES = "weightcrawl.downloadermiddlewares"
_COMPONENTS = {
    "ITEM_PIPELINES": {
        "weightcrawl.pipelines.buckets.BucketPipeline": 100,
        "weightcrawl.pipelines.links.LinkPipeline": 200,
    },
    "SPIDER_MIDDLEWARES": {"weightcrawl.spidermiddlewares.visits.VisitMiddleware": -1000},
    "DOWNLOADER_MIDDLEWARES": {
        f"{_MIDDLEWARES}.charset.CharsetMiddleware": 585,
        f"{_MIDDLEWARES}.address.AddressMiddleware": 10,
        f"{_MIDDLEWARES}.robots.RobotsMiddleware": 100,
        f"{_MIDDLEWARES}.mirror.MirrorMiddleware": 575,
        f"{_MIDDLEWARES}.login.LoginMiddleware": 580,
        f"{_MIDDLEWARES}.compression.CompressionMiddleware": 590,
        f"{_MIDDLEWARES}.cookies.CookiesMiddleware": 700,
        f"{_MIDDLEWARES}.headers.HeadersMiddleware": 710,
        f"{_MIDDLEWARES}.warc.WarcMiddleware": 880,
        f"{_MIDDLEWARES}.replay.ReplayMiddleware": 890,
        f"{_MIDDLEWARES}.httpcache.HttpCacheMiddleware": 900,
        f"{_MIDDLEWARES}.guard.GuardMiddleware": 990,
    },
}


def compute_format_2_id(job: Job) -> str:
    """Return the ID that 0.2.0 would have stored for `job`."""
    arguments = job.arguments
    outputs = arguments.mirror, arguments.warc
    extraction_hash = hash_text(_describe_extraction(job))
    return hash_text(
        f"({job.selection_text}, {extraction_hash!r}, {outputs}, {arguments.replay!r})"
    )


def _describe_extraction(job: Job) -> str:
    options, auth, render = job.options, job.spider.auth, job.arguments.render
    buckets = ", ".join(
        f"Bucket(name={b.name!r}, weight={b.weight}, select={b.select}, claims={b.claims},"
        f" boilerplate={b.boilerplate})"
        for b in options.table.buckets
    )
    choices = (
        f"(ExtractOptions(table=BucketTable(buckets=({buckets}), rule={options.table.rule!r}),"
        f" markdown={options.markdown!r}, content={options.content!r},"
        f" exclude={options.exclude!r}, hash_routes={options.hash_routes}), {job.url_patterns},"
        f" <Render.{render.name}: {render.value!r}>, {job.spider.own_arguments_text!r},"
        f" Privacy(has_login={auth.has_login}, is_private={auth.is_private},"
        f" safe_links={auth.safe_links!r}))"
    )
    settings = [
        f"weightcrawl/{_VERSION}" if value == defaults.USER_AGENT else value
        for value in map(job.settings.get, RECORD_SETTINGS)
    ]
    all_headers = job.settings.getdict("DEFAULT_REQUEST_HEADERS").items()
    headers = sorted(pair for pair in all_headers if pair[0].lower() in RECORD_HEADERS)
    code: list[object] = [*job.user_code]
    for setting, installed in _COMPONENTS.items():
        merged = installed | job.get_user_components(setting)
        enabled = {name: priority for name, priority in merged.items() if priority is not None}
        code += [
            describe_component(setting, name) for name in sorted(enabled, key=enabled.__getitem__)
        ]
    release = _VERSION, sorted(get_readable_types())
    return f"({release}, {choices}, {settings}, {headers}, {code})"
