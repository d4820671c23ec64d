"""What a process is given from outside: its stack's configuration, its secrets, its way out and its log."""
