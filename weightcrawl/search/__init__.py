"""Full-text search over the stored pages. Other packages use it through `searcher.Searcher`."""
