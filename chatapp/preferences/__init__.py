"""The declared settings and the overrides that people choose."""
