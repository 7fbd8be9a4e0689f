"""A module for each stage: how its jobs are planned, what they do, and their files."""
