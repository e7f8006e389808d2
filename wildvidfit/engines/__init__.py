"""Engines turn crops of a person into dressed crops."""
