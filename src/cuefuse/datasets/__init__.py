"""Labelled images: finding, checking, splitting and loading them."""
