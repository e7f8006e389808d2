"""Person and garment pairs: published sets, raw material, and the prepared format that both become."""
