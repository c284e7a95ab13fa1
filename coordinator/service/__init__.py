"""Use cases. Each changes the database in one transaction."""
