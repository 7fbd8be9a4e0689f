"""The formats of the intermediates, with a module for each stage's files."""
