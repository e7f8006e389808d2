"""Video, sound and stills in and out."""
