"""Git: reading commits, private clones and moving branches."""
