"""The configuration: its keys, how files extend one another, and the experiments it names."""
