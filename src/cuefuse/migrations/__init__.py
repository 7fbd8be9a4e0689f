"""Upgrading what earlier versions stored, with a module for each older format."""
