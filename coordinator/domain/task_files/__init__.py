"""Readers for the task files of other tools, and for plain plans. `registry` lists them."""
