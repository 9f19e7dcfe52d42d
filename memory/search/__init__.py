"""One search, by words and by meaning, for lore, facts and old turns."""
