"""The job queue: the kinds of job, their table, and a back end for each database."""
