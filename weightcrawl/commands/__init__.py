"""The commands. Scrapy imports all of them to run one, so each imports its dependencies late."""
