"""The frontier's part of trap detection: statistics for each URL pattern, and the lease filter."""
