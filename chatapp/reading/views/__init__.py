"""Pages around the chat. What happens inside one goes through the socket."""
