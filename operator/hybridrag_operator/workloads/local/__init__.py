"""The platform of a local stack, whose servers and Jobs are processes of the user who started it."""
