"""A module for each coding program: its flags, its login, and how to read what it prints."""
