"""Where images are described: grids, corners and blobs."""
