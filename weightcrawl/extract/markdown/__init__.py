"""Conversion of main content to Markdown. The tree is normalized, then turbohtml writes it."""
