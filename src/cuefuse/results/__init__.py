"""A run: its record, scores, intervals and claims, and `load_run`."""
