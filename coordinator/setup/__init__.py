"""Getting a repository ready: `init` writes its configuration, and `doctor` tries it."""
