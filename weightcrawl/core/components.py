"""Install the Scrapy components of a weighted crawl into its settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from weightcrawl.core import defaults
from weightcrawl.core.downloader_components import CRAWL_HANDLERS, get_crawl_middlewares
from weightcrawl.exceptions import UserError

_SCHEDULER = "weightcrawl.scheduler.FrontierScheduler"
_VISIT_MIDDLEWARE = "weightcrawl.spidermiddlewares.visits.VisitMiddleware"

_SPIDER_MIDDLEWARES = {
    _VISIT_MIDDLEWARE: -1000,  # the last to see the spider's output
    # The frontier replaces these, because its state outlives the process.
    "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
    "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None,
    "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
    "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
    "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
    "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
}
_PIPELINES = {
    "weightcrawl.pipelines.buckets.BucketPipeline": 100,
    "weightcrawl.pipelines.links.LinkPipeline": 200,
}
_EXTENSIONS = {
    "scrapy.extensions.closespider.CloseSpider": None,
    "weightcrawl.extensions.closespider.RefreshAwareCloseSpider": 0,
    "weightcrawl.extensions.unused_bodies.UnusedBodies": 0,
    "weightcrawl.extensions.workers.Workers": 0,
    "weightcrawl.extensions.progress.Progress": 10,  # after the feeds, which it names
}

# The components that can change a record, by their setting, if the user names none.
INSTALLED_COMPONENTS: Mapping[str, Mapping[str, int | None]] = {
    "ITEM_PIPELINES": _PIPELINES,
    "SPIDER_MIDDLEWARES": _SPIDER_MIDDLEWARES,
    "DOWNLOADER_MIDDLEWARES": get_crawl_middlewares(()),
}


def install_downloads(settings: BaseSettings) -> None:
    """Add the default settings, downloader middlewares and download handlers to `settings`."""
    settings.setmodule(defaults, "addon")
    if not closest_scrapy_cfg():  # a relative directory needs a scrapy.cfg above it
        settings.set("HTTPCACHE_DIR", str(Path.cwd() / ".scrapy/httpcache"), "addon")
    middlewares = get_crawl_middlewares(settings.getdict("DOWNLOADER_MIDDLEWARES"))
    add_components(settings, "DOWNLOADER_MIDDLEWARES", middlewares)
    add_components(settings, "DOWNLOAD_HANDLERS", CRAWL_HANDLERS)


def install_crawl(settings: BaseSettings) -> None:
    """Add every component but the feeds to `settings`. Raise UserError if one is replaced."""
    install_downloads(settings)
    settings.set("SCHEDULER", _SCHEDULER, "addon")
    add_components(settings, "SPIDER_MIDDLEWARES", _SPIDER_MIDDLEWARES)
    add_components(settings, "ITEM_PIPELINES", _PIPELINES)
    add_components(settings, "EXTENSIONS", _EXTENSIONS)
    _check_required_components(settings)


def add_components(
    settings: BaseSettings, name: str, components: Mapping[str, Any], min_priority: str = "project"
) -> None:
    """Merge `components` into the dict setting `name`. The user's entries take precedence.

    The user may name a component by its class or by its path. The setting's priority is raised to
    `min_priority` if it is lower.
    """
    user_components = settings.getdict(name)
    user_class_paths = {
        global_object_name(key) for key in user_components if not isinstance(key, str)
    }
    merged = {
        key: value for key, value in components.items() if key not in user_class_paths
    } | user_components
    # Without a reactor, Scrapy sets its own download handlers at the project's priority.
    settings.set(
        name, merged, max(settings.getpriority(name) or 0, SETTINGS_PRIORITIES[min_priority])
    )


def _check_required_components(settings: BaseSettings) -> None:
    # BaseScheduler's metaclass makes `issubclass` true for any two schedulers.
    if load_object(_SCHEDULER) not in load_object(settings["SCHEDULER"]).__mro__:
        raise UserError(
            "A weighted crawl keeps its queue in the crawl database, so it cannot use another "
            f"SCHEDULER. For this spider, set it to {_SCHEDULER}."
        )
    if settings.getdict("SPIDER_MIDDLEWARES").get(_VISIT_MIDDLEWARE) is None:
        raise UserError(
            f"{_VISIT_MIDDLEWARE} commits each page. Do not turn it off in SPIDER_MIDDLEWARES."
        )
