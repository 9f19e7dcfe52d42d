"""Chats as trees of messages, and the actions that change them."""
