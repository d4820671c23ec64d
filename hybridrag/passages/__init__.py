"""How a text is cut into the passages that are embedded."""
