"""The pages about money and the cache."""
