"""`provider: model`: a small agent of our own, for an API key or a local server."""
