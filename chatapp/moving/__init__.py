"""Moving in and out: importing every kind of file, and exporting chats and whole accounts."""
