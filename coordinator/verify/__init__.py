"""`ailang coordinator verify`: the evaluator on a change that has no sprint."""
