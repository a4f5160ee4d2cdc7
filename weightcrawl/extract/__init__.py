"""Extraction of text, buckets, main content and metadata from a document's bytes."""
