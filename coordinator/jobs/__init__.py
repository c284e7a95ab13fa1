"""What workers do, and periodic upkeep."""
