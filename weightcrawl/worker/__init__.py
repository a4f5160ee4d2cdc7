"""The path of one leased URL through Scrapy, from its request to its committed result."""
