"""The pages on which a person reviews sprints and decides."""
