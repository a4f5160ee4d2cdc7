"""Extraction of a page's metadata: its title, headline, author, dates and language.

`markup` reads the tree before it is simplified, `structured_data` parses meta tags and JSON-LD,
and `byline` parses the visible text. `extractor` chooses each field from these sources.
"""
