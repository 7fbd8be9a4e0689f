"""From an image's words or descriptors to one vector."""
