"""One module for each language: its build tools, its test syntax and its test runners."""
