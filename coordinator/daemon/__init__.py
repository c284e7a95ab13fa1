"""The long-running process: the HTTP server, the job slots and the periodic tasks."""
