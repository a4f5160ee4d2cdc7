"""Validate the staged results of a refresh, so that an outage replaces no stored page.

`assessment` finds the suspect results, `rechecks` fetches them again, and `hold_back` discards
those that are still suspect. `text_diff` and `notices` decide on text alone, without a database.
"""
