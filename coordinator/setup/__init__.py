"""Sets a repository up: `init` writes its configuration, and `doctor` checks it."""
