"""The options and files that commands take from the user."""
