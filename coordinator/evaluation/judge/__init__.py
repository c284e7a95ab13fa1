"""A model reads the work against its design. What it says is checked before it counts."""
