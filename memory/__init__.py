"""Stores of facts and summaries, and the search that finds facts, lore and old turns."""
