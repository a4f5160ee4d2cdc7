"""The priority at which `install_feeds` registers its components."""

from scrapy.settings import Settings

from weightcrawl.feeds import install_feeds


def test_user_exporter_takes_precedence():
    settings = Settings({"FEED_EXPORTERS": {"csv": "custom.Exporter"}})
    install_feeds(settings)
    assert settings["FEED_EXPORTERS"]["csv"] == "custom.Exporter"
    assert settings["FEED_EXPORTERS"]["xml"] == "weightcrawl.feeds.exporters.XmlExporter"


def test_later_addon_can_override_an_exporter():
    settings = Settings()
    install_feeds(settings)
    settings["FEED_EXPORTERS"].set("csv", "addon.Exporter", "addon")
    assert settings["FEED_EXPORTERS"]["csv"] == "addon.Exporter"
