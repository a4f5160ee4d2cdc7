"""The spider that weightcrawl provides."""
