"""Video pairs: a tracked clip of a person, and the garment that they wear in it."""
