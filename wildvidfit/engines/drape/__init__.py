"""The drape engine: the garment photo, mapped onto the tracked body."""
