"""This project's Scrapy settings. The weighted spider's own defaults are in core/defaults.py."""

from weightcrawl.core import defaults

BOT_NAME = "weightcrawl"
ADDONS = {"weightcrawl.Addon": 0}
SPIDER_MODULES = ["weightcrawl.spiders"]
COMMANDS_MODULE = "weightcrawl.commands"

# For the shell and for any other spider here too.
USER_AGENT = defaults.USER_AGENT
ROBOTSTXT_OBEY = True
FEED_MODE = defaults.FEED_MODE
LOG_ROOT_FORMATTER = defaults.LOG_ROOT_FORMATTER  # Scrapy logs settings before a spider can set it

# A calm terminal. Any -L LEVEL brings Scrapy's own messages back.
LOG_LEVEL = "INFO"  # DEBUG
LOG_LEVELS = {"scrapy": "WARNING", "scrapy.downloadermiddlewares.redirect": "ERROR"}
LOG_VERSIONS: list[str] = []
