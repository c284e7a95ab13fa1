"""Where state lives and which agents exist."""
