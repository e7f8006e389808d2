"""Engines turn crops of a person into dressed crops."""

DRAPE = ("auto", "drape")  # the names that mean it
