"""Parse specs, and shaping values by them."""
