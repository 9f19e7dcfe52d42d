"""Turns a stored chat into a request: gathers its state, chooses notes and calls the assembler."""
