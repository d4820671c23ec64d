"""What each engine adds to the operator's work: its own steps, and the care of its models."""
