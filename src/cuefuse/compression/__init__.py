"""Shorter vectors that keep what tells the classes apart."""
