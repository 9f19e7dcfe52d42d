"""Moving in and out: imports and exports."""
