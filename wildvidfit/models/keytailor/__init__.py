"""KeyTailor's networks: keyframe-driven details on a Wan video transformer."""
