"""Training pictures for the garment cutter: drawn, photographed flat, and worn."""
