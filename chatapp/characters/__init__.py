"""Character cards and the gallery."""
