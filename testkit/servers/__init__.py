"""Real servers on loopback, as child processes or threads."""
