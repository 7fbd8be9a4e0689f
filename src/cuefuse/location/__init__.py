"""Finding the box of an image that scores highest."""
