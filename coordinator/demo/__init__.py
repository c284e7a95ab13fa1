"""A sample repository, with a scripted planner and executor for it."""
