"""Evals as a gate: those that `evaluation.yaml` or a criterion names run on the judged commit."""
