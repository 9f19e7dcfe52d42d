"""Lorebook files. Every dialect is read by way of SillyTavern's world info, and unknown fields are kept for export."""

from lorebook.formats.loose import BadBook, parse_json
from lorebook.formats.reading import ParsedBook, is_book, read_book
from lorebook.formats.writing import write_character_book, write_world_info

__all__ = ["BadBook", "ParsedBook", "is_book", "parse_json", "read_book", "write_character_book", "write_world_info"]
