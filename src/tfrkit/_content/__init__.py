"""What a bytes value holds: an image, a sound, a tensor or text."""
