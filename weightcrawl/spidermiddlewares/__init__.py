"""The spider middleware that commits each page together with its output."""
