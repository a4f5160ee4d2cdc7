"""Bring the weighted spider, and charset correction, to any Scrapy project."""

from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

_SPIDER_MODULE = "weightcrawl.spiders"


class Addon:
    """Enable it with `ADDONS = {"weightcrawl.Addon": 0}`.

    The project's ordinary spiders gain charset correction and log redaction, and nothing else: a
    WeightedSpider installs its other components itself.
    """

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        """Add the weighted spider's module to SPIDER_MODULES in `settings`."""
        if _SPIDER_MODULE not in (modules := settings.getlist("SPIDER_MODULES")):
            priority = settings.getpriority("SPIDER_MODULES") or "addon"
            settings.set("SPIDER_MODULES", [_SPIDER_MODULE, *modules], priority)

    def update_settings(self, settings: BaseSettings) -> None:
        """Add charset correction and log redaction to a crawler's `settings`."""
        from weightcrawl.core.components import add_components
        from weightcrawl.core.downloader_components import PROJECT_MIDDLEWARES
        from weightcrawl.scrapy_utils.logformatter import install_redaction

        install_redaction(settings)  # Scrapy logs the overridden settings next
        add_components(settings, "DOWNLOADER_MIDDLEWARES", PROJECT_MIDDLEWARES)

    @classmethod
    def is_enabled(cls, settings: BaseSettings) -> bool:
        """Return whether ADDONS in `settings` enables this add-on."""
        addons = settings.getdict("ADDONS")
        return any(order is not None and load_object(name) is cls for name, order in addons.items())
