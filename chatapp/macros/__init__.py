"""The macro language of cards, presets and lore."""
