"""The search page and its JSON endpoints."""
