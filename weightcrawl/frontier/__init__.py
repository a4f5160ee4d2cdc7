"""The URL queue that all workers share. Start at `frontier.Frontier`."""
