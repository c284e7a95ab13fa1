"""Evals that live beside what they judge: `*.eval.md` files, and Python suites in `*.eval.py`."""
