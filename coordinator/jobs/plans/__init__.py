"""Has a planner draft each plan that is asked for, in the daemon or in a command."""
