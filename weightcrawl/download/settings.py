"""Read Scrapy's download settings, and refuse those that the download handler cannot honour."""

import logging

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.python import global_object_name

from weightcrawl.download.ip_filter import DnsOptions
from weightcrawl.exceptions import UserError

logger = logging.getLogger(__name__)

_STOCK_RESOLVERS = (
    "scrapy.resolver.CachingThreadedResolver",
    "scrapy.resolver.CachingHostnameResolver",
)
# These configure Twisted's HTTP client. The values are those that need no support.
_TWISTED_SETTINGS = {
    "DOWNLOADER_CLIENTCONTEXTFACTORY": (
        "SENTINEL",
        "scrapy.core.downloader.contextfactory.ScrapyClientContextFactory",
    ),
    "DOWNLOADER_CLIENT_TLS_METHOD": ("TLS",),
    "TWISTED_DNS_RESOLVER": _STOCK_RESOLVERS,
    "DNS_RESOLVER": _STOCK_RESOLVERS,
}
# Settings of Scrapy's middlewares whose jobs the frontier does, with what applies instead
_INAPPLICABLE_SETTINGS = {
    "RETRY_EXCEPTIONS": "network errors are retried RETRY_TIMES times, and other errors are not",
    "REDIRECT_HTTP_CODES": "301, 302, 303, 307 and 308 are followed if REDIRECT_ENABLED is on",
    **dict.fromkeys(
        (
            "METAREFRESH_ENABLED",
            "METAREFRESH_MAXDELAY",
            "METAREFRESH_IGNORE_TAGS",
            "METAREFRESH_SCRIPTING",
        ),
        "a meta refresh is a link of its page, so exclude its target with -a deny=",
    ),
}


def is_set_by_user(settings: BaseSettings, name: str) -> bool:
    """Return whether the setting `name` comes from the project, the spider or the command line."""
    return (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["addon"]


def read_dns_options(settings: BaseSettings) -> DnsOptions:
    """Return the defaults, overridden by DNS_TIMEOUT, DNSCACHE_SIZE and DNSCACHE_ENABLED."""
    options = DnsOptions()
    if is_set_by_user(settings, "DNS_TIMEOUT"):
        options = options._replace(timeout=settings.getfloat("DNS_TIMEOUT"))
    if is_set_by_user(settings, "DNSCACHE_SIZE"):
        options = options._replace(cache_size=settings.getint("DNSCACHE_SIZE"))
    return options if settings.getbool("DNSCACHE_ENABLED") else options._replace(cache_size=0)


def refuse_twisted_settings(settings: BaseSettings) -> None:
    """Raise UserError if `settings` customizes Twisted's TLS context or DNS resolver."""
    for name, supported_values in _TWISTED_SETTINGS.items():
        if is_set_by_user(settings, name) and (value := settings[name]):
            path = value if isinstance(value, str) else global_object_name(value)
            if path not in supported_values:
                raise UserError(
                    f"{name}={path} applies only to Scrapy's Twisted download handlers. Remove "
                    "it, or set http and https in DOWNLOAD_HANDLERS to "
                    "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler."
                )


def warn_of_inapplicable_settings(settings: BaseSettings) -> None:
    """Log each item of `settings` that has no effect. A project's other spiders may need it."""
    for name, behaviour in _INAPPLICABLE_SETTINGS.items():
        if is_set_by_user(settings, name):
            logger.warning("%s does not apply to a weighted crawl: %s.", name, behaviour)
