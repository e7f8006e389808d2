"""Video virtual try-on."""
