"""The loop that runs a stack's steps, tries their remedies and writes its status."""
