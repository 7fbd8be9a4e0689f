"""Speed beside peers, and behaviour at scale. `python -m benchmarks` runs them."""
