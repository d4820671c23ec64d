"""What a step is given, what it gives back, and the observations that several steps share."""
