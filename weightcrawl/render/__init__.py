"""Run a page's scripts in Chromium, whose requests all go through Scrapy's downloader."""
