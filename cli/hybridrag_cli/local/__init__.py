"""Stacks that run on this machine, with no cluster."""
