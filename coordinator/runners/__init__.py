"""Runs agents and checks as processes, in the sandbox where there is one."""
