"""The configuration: its keys, the agents that it describes, and where state is kept."""
