"""Temporal coherence for image diffusion models."""
