"""What a step is given, and the observations that several steps share."""
