"""A run on disk: its plan, where its files are, what they hold, and `load_run`."""
