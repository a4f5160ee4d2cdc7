"""The downloader middlewares. core/downloader_components.py lists them in order."""
