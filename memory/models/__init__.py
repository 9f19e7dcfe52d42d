"""The tables. Chats and messages belong to the site, so they appear here as plain numbers."""

from memory.models.facts import Fact, Source, Store, Summary

__all__ = ["Fact", "Source", "Store", "Summary"]
