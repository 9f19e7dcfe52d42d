"""Lorebooks in a chat: which are attached, what fires, and what is found by meaning."""
