"""A crawl's configuration: its arguments, settings, components and job ID."""
