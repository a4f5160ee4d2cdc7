"""The HTTP/1.1 download handler, and the protocol logic that the downloader middlewares use."""
