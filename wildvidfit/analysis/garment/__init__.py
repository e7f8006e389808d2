"""From a photo to a cut-out garment with its landmarks."""
