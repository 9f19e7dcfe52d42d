"""Finds out by experiment how a provider caches."""
