"""Training recipes, by name."""
