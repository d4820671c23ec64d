"""What a process gets from outside: its stack's configuration, secrets, network access and logging."""
