"""Kernels, classifiers and their measures of success."""
