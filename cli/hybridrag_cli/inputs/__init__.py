"""What several commands take from the user: options and files."""
