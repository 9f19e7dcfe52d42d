"""Sampling, prompt lists and regex scripts."""
