"""Libraries: reading them, showing what has changed, and publishing to them."""
