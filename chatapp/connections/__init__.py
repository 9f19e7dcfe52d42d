"""A person's ways of reaching a model, and their keys."""
