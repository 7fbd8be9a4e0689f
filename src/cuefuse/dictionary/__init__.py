"""Visual vocabularies, learned from descriptors without labels."""
