"""SQL feeds: tables that are kept in sync with the crawl database."""
