"""Replies in flight: streaming from a provider to the database and to every open tab."""
