"""The chat in the browser: pages, the socket and rendered messages."""
