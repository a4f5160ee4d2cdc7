"""The item pipelines that complete the record of a page."""
