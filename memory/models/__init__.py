"""The tables. Chats and messages belong to the site, so they appear here as plain numbers."""

from memory.models.facts import Fact, Source, Store, Summary
from memory.models.vectors import Vector

__all__ = ["Fact", "Source", "Store", "Summary", "Vector"]
