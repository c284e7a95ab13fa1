"""The built-in agent of `provider: model`, which needs only an API key or a local server."""
