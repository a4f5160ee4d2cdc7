"""General-purpose modules that are independent of crawling and of Scrapy."""
