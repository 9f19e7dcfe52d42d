"""Memory in a chat: extraction, recall, summaries and their pages."""
