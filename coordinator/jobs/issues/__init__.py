"""Plans the issues that approvers label, and keeps each one in step with its plan."""
