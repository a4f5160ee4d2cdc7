"""URLs: their canonical form, and the policy that selects which ones a crawl follows."""
