"""KeyTailor: a video transformer, given the details of a few keyframes."""
