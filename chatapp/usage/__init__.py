"""What every call to a model cost, and why."""
