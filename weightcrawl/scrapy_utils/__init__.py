"""Constants and utilities that the packages built on Scrapy share."""
