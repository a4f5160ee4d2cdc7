"""Read lists of seed URLs from files and databases."""
