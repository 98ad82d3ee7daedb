"""Statistics and sketches."""
