"""Duplicate detection at the end of a run."""
