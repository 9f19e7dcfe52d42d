"""Who the user is in a story."""
