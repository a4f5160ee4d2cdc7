"""The crawl database on SQLite or PostgreSQL: schema, URL states and queries. No Scrapy."""
