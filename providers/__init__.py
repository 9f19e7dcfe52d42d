"""Talks to models: wire formats, provider profiles, prices, usage and the built-in model."""
