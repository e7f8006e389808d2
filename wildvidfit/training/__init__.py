"""One loop, and one small task a model."""
