"""The built-in evaluator."""
