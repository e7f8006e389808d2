"""A rendered adult, always dressed, whose labels are known exactly."""
