"""What the workflow's rules need from Python: a plan of the run, and its jobs' resources."""
