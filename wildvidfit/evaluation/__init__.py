"""Scoring try-on results: against references, and against the source clip and the garment photo."""
