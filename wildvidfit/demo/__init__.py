"""The mannequin clip and garment that `--demo` uses."""
