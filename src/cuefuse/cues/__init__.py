"""What is measured around each keypoint: shape, colour and self-similarity."""
