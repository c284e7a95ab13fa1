"""Running a repository's tests, and finding out whether their result can be believed."""
