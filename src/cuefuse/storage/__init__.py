"""Stored files: JSON, npz and Parquet."""
