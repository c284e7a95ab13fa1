"""The checks that an evaluation runs. `evaluator.CHECKS` gives their order."""
